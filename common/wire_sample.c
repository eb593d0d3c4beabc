#include "common/wire_sample.h"

#include <string.h>

/* Fields go in groups of eight. A list of them is a varint with a bit for each group that changed,
 * and for each such group a byte with a bit for each field, followed by those fields' changes. */
#define GROUP 8

static uint8_t *encode_fields(uint8_t *at, const uint64_t *base, const uint64_t *fields,
                              size_t count)
{
    uint64_t groups = 0;
    for (size_t i = 0; i < count; i++)
        groups |= (uint64_t)(base[i] != fields[i]) << (i / GROUP);
    at = beo_varint_write(at, groups);
    for (size_t first = 0; groups; first += GROUP, groups >>= 1) {
        if (!(groups & 1))
            continue;
        uint8_t *changed = at++;
        *changed = 0;
        for (size_t i = first; i < first + GROUP && i < count; i++) {
            if (base[i] == fields[i])
                continue;
            *changed |= (uint8_t)(1U << (i - first));
            at = beo_varint_write(at, beo_zigzag(fields[i] - base[i]));
        }
    }
    return at;
}

static void decode_fields(struct beo_bytes *in, uint64_t *fields, size_t count)
{
    uint64_t groups = beo_varint_take(in);
    for (size_t first = 0; groups; first += GROUP, groups >>= 1) {
        if (!(groups & 1))
            continue;
        if (in->at == in->end) {
            in->bad = true;
            return;
        }
        for (unsigned changed = *in->at++; changed; changed &= changed - 1) {
            size_t i = first + (size_t)__builtin_ctz(changed);
            uint64_t change = beo_unzigzag(beo_varint_take(in));
            if (i < count)
                fields[i] += change;
        }
    }
}

void beo_sample_encode(struct beo_sample *base, const struct beo_sample *sample,
                       struct beo_buffer *out)
{
    uint64_t old_bits[BEO_CUSTOM_MAX];
    uint64_t new_bits[BEO_CUSTOM_MAX];
    memcpy(old_bits, base->custom, sizeof old_bits);
    memcpy(new_bits, sample->custom, sizeof new_bits);
    uint8_t *start = (uint8_t *)beo_buffer_reserve(out, (size_t)BEO_SAMPLE_BYTES_MAX);
    uint8_t *at = beo_varint_write(start, beo_zigzag(sample->sequence - base->sequence));
    at = beo_varint_write(at, beo_zigzag(sample->boot_ms - base->boot_ms));
    at = encode_fields(at, base->raw, sample->raw, BEO_RAW_COUNT);
    at = encode_fields(at, old_bits, new_bits, BEO_CUSTOM_MAX);
    beo_buffer_set_length(out, out->length + (size_t)(at - start));
    *base = *sample;
}

void beo_sample_decode(struct beo_sample *base, struct beo_bytes *in)
{
    static const uint64_t exponent = 0x7ffULL << 52;
    base->sequence += beo_unzigzag(beo_varint_take(in));
    base->boot_ms += beo_unzigzag(beo_varint_take(in));
    decode_fields(in, base->raw, BEO_RAW_COUNT);
    uint64_t bits[BEO_CUSTOM_MAX];
    memcpy(bits, base->custom, sizeof bits);
    decode_fields(in, bits, BEO_CUSTOM_MAX);
    memcpy(base->custom, bits, sizeof bits);
    /* An infinity would be stored, and spoil every average that holds it. */
    for (size_t i = 0; i < BEO_CUSTOM_MAX; i++)
        in->bad |= bits[i] << 1 == exponent << 1;
}
