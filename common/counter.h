/* counter.h - what two readings of a kernel counter mean. No I/O and no clock. Any reading may be
 * BEO_UNKNOWN, and so may any result. Needs libc only. */
#ifndef BEO_COMMON_COUNTER_H
#define BEO_COMMON_COUNTER_H

#include "common/metrics.h"

#define BEO_CPU_COLUMNS 8
#define BEO_SECTOR_BYTES 512 /* in diskstats, whatever the device's own sector size */

/* A fall counts as a wrap at 2^32 if before fits 32 bits and the rise is then at most wrap_limit.
 * Any other fall is a reset. Pass 0 for a counter that cannot wrap. */
uint64_t beo_counter_rise(uint64_t before, uint64_t after, uint64_t wrap_limit);

/* Microjoules used by a RAPL zone whose counter wraps at range. */
uint64_t beo_counter_energy(uint64_t before, uint64_t after, uint64_t range, uint64_t elapsed_ms);

/* The sum, unknown if either part is. */
uint64_t beo_counter_add(uint64_t a, uint64_t b);

/* NaN for unknown. */
double beo_counter_value(uint64_t value);
double beo_counter_rate(uint64_t rise, uint64_t elapsed_ms);

/* Fills in the values from BEO_CPU_PERCENT to BEO_CPU_STEAL_PERCENT. */
void beo_counter_cpu(const uint64_t before[BEO_CPU_COLUMNS], const uint64_t after[BEO_CPU_COLUMNS],
                     double values[BEO_METRIC_COUNT]);

#endif
