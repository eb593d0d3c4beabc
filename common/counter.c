#include "common/counter.h"

#include <math.h>

/* More than any one package draws. */
#define MOST_WATTS 1500

uint64_t beo_counter_rise(uint64_t before, uint64_t after, uint64_t wrap_limit)
{
    if (before == BEO_UNKNOWN || after == BEO_UNKNOWN)
        return BEO_UNKNOWN;
    if (after >= before)
        return after - before;
    uint64_t wrapped = (uint32_t)(after - before);
    return before <= UINT32_MAX && wrapped <= wrap_limit ? wrapped : BEO_UNKNOWN;
}

uint64_t beo_counter_energy(uint64_t before, uint64_t after, uint64_t range, uint64_t elapsed_ms)
{
    uint64_t most = elapsed_ms * MOST_WATTS * 1000;
    if (before == BEO_UNKNOWN || after == BEO_UNKNOWN || most >= range)
        return BEO_UNKNOWN;
    if (after < before && (range == BEO_UNKNOWN || before > range))
        return BEO_UNKNOWN;
    uint64_t rise = after >= before ? after - before : range - before + after;
    /* A resume from suspend restarts the counter, which looks like a wrap. */
    return rise <= most ? rise : BEO_UNKNOWN;
}

uint64_t beo_counter_add(uint64_t a, uint64_t b)
{
    return a == BEO_UNKNOWN || b == BEO_UNKNOWN ? BEO_UNKNOWN : a + b;
}

double beo_counter_value(uint64_t value)
{
    return value == BEO_UNKNOWN ? NAN : (double)value;
}

double beo_counter_rate(uint64_t rise, uint64_t elapsed_ms)
{
    return elapsed_ms ? beo_counter_value(rise) * 1000 / beo_counter_value(elapsed_ms) : NAN;
}

void beo_counter_cpu(const uint64_t before[BEO_CPU_COLUMNS], const uint64_t after[BEO_CPU_COLUMNS],
                     double values[BEO_METRIC_COUNT])
{
    double ticks[BEO_CPU_COLUMNS];
    double total = 0;
    for (int column = 0; column < BEO_CPU_COLUMNS; column++) {
        if (before[column] == BEO_UNKNOWN || after[column] == BEO_UNKNOWN) {
            ticks[column] = NAN;
            continue;
        }
        /* idle, iowait and steal are known to step back. */
        ticks[column] =
            after[column] > before[column] ? (double)(after[column] - before[column]) : 0;
        total += ticks[column];
    }
    double scale = total > 0 && !isnan(ticks[BEO_RAW_CPU_IDLE]) ? 100 / total : NAN;
    double interrupts = ticks[BEO_RAW_CPU_IRQ] + ticks[BEO_RAW_CPU_SOFTIRQ];
    double busy = ticks[BEO_RAW_CPU_USER] + ticks[BEO_RAW_CPU_NICE] + ticks[BEO_RAW_CPU_SYSTEM];
    values[BEO_CPU_PERCENT] = (isnan(interrupts) ? busy : busy + interrupts) * scale;
    values[BEO_CPU_USER_PERCENT] = ticks[BEO_RAW_CPU_USER] * scale;
    values[BEO_CPU_NICE_PERCENT] = ticks[BEO_RAW_CPU_NICE] * scale;
    values[BEO_CPU_SYSTEM_PERCENT] = ticks[BEO_RAW_CPU_SYSTEM] * scale;
    values[BEO_CPU_IRQ_PERCENT] = interrupts * scale;
    values[BEO_CPU_IOWAIT_PERCENT] = ticks[BEO_RAW_CPU_IOWAIT] * scale;
    values[BEO_CPU_STEAL_PERCENT] = ticks[BEO_RAW_CPU_STEAL] * scale;
}
