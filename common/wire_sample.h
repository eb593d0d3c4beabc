/* wire_sample.h - a sample as its difference from the one before, for the wire and the backlog.
 * Needs libc only. */
#ifndef BEO_COMMON_WIRE_SAMPLE_H
#define BEO_COMMON_WIRE_SAMPLE_H

#include "common/metrics.h"
#include "common/varint.h"

#define BEO_SAMPLE_BYTES_MAX ((BEO_VARINT_MAX + 1) * (BEO_RAW_COUNT + BEO_CUSTOM_MAX + 4))

/* Appends the difference, and makes base equal to sample. The first base is a cleared sample. */
void beo_sample_encode(struct beo_sample *base, const struct beo_sample *sample,
                       struct beo_buffer *out);

/* Applies a difference to base. Fields of later releases are skipped. Check in->bad. */
void beo_sample_decode(struct beo_sample *base, struct beo_bytes *in);

#endif
