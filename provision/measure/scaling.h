/* scaling.h - the arithmetic of a scaling study. No I/O. */
#ifndef BEO_PROVISION_MEASURE_SCALING_H
#define BEO_PROVISION_MEASURE_SCALING_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

#define BEO_SCALING_MAX_POINTS 64

/* Fills ranks, of BEO_SCALING_MAX_POINTS, with 1, 2, 4... and most, and returns how many. */
size_t beo_scaling_doublings(int64_t most, int64_t *ranks);
/* The same from a list such as "1,4,9", sorted and without repeats. 0 after a failure. */
size_t beo_scaling_parse(const char *list, int64_t *ranks, struct beo_error *err);

/* word with {ranks} and {K*ranks} worked out. The caller frees it. */
char *beo_scaling_fill(const char *word, int64_t ranks);

/* Against the first point, whose speed-up is taken to be its number of ranks. In a weak study the
 * work grows with the ranks, so the ideal time is constant. */
double beo_scaling_speedup(bool weak, double first_ranks, double first_s, double ranks,
                           double seconds);

#endif
