/* units.h - numbers, durations and sizes as people write and read them. Needs libc only. */
#ifndef BEO_COMMON_UNITS_H
#define BEO_COMMON_UNITS_H

#include "common/error.h"

#include <stdint.h>

/* A decimal whole number from least to most. */
int beo_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value,
                      struct beo_error *err);
/* "1.5", "500ms", "90s", "10m", "1h30m", "2d", "1w", "1y". A bare number is seconds. */
int beo_parse_duration(const char *text, double *seconds, struct beo_error *err);
/* "512", "64k", "1.5G", "2 GB", "2GiB": powers of 1024, any letter case. */
int beo_parse_size(const char *text, uint64_t *bytes, struct beo_error *err);

/* Returned by value, so beo_show_bytes(n).text can be passed straight to printf. */
struct beo_shown {
    char text[24];
};
/* At most five columns: "0B", "999B", "1.5K", "23M", "512G". NaN is "-". */
struct beo_shown beo_show_bytes(double bytes);
/* "0.4s", "42s", "5m03s", "2h05m", "3d04h". NaN is "-". */
struct beo_shown beo_show_duration(double seconds);

/* Seconds on a clock that never steps. */
double beo_monotonic_seconds(void);

#endif
