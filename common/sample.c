/* The step from raw samples to metric values, declared in common/metrics.h. */
#include "common/alloc.h"
#include "common/counter.h"

#include <math.h>
#include <string.h>

static const struct gauge {
    enum beo_metric_id metric;
    enum beo_raw_id raw;
    double times;
    double over;
} gauges[] = {
    {BEO_LOAD1, BEO_RAW_LOAD1, 1, 100},
    {BEO_LOAD5, BEO_RAW_LOAD5, 1, 100},
    {BEO_LOAD15, BEO_RAW_LOAD15, 1, 100},
    {BEO_PROCS_RUNNING, BEO_RAW_PROCS_RUNNING, 1, 1},
    {BEO_MEM_TOTAL_BYTES, BEO_RAW_MEM_TOTAL_KB, 1024, 1},
    {BEO_MEM_USED_BYTES, BEO_RAW_MEM_USED_KB, 1024, 1},
    {BEO_MEM_CACHE_BYTES, BEO_RAW_MEM_CACHE_KB, 1024, 1},
    {BEO_HUGE_TOTAL_BYTES, BEO_RAW_HUGE_TOTAL_KB, 1024, 1},
    {BEO_HUGE_FREE_BYTES, BEO_RAW_HUGE_FREE_KB, 1024, 1},
    {BEO_SWAP_TOTAL_BYTES, BEO_RAW_SWAP_TOTAL_KB, 1024, 1},
    {BEO_SWAP_USED_BYTES, BEO_RAW_SWAP_USED_KB, 1024, 1},
    {BEO_NET_SPEED_MBIT_PER_S, BEO_RAW_NET_SPEED_MBIT, 1, 1},
    {BEO_RDMA_SPEED_MBIT_PER_S, BEO_RAW_RDMA_SPEED_MBIT, 1, 1},
    {BEO_DISK_TOTAL_BYTES, BEO_RAW_DISK_TOTAL_KB, 1024, 1},
    {BEO_DISK_FREE_BYTES, BEO_RAW_DISK_FREE_KB, 1024, 1},
    {BEO_DISK_FULLEST_PERCENT, BEO_RAW_DISK_FULLEST, 1, 100},
    {BEO_PRESSURE_CPU_PERCENT, BEO_RAW_PRESSURE_CPU, 1, 100},
    {BEO_PRESSURE_MEM_PERCENT, BEO_RAW_PRESSURE_MEM, 1, 100},
    {BEO_PRESSURE_IO_PERCENT, BEO_RAW_PRESSURE_IO, 1, 100},
    {BEO_OOM_KILLS, BEO_RAW_OOM_KILLS, 1, 1},
    {BEO_USERS, BEO_RAW_USERS, 1, 1},
};

static const struct window {
    enum beo_metric_id metric;
    enum beo_raw_id rise;
    enum beo_raw_id elapsed;
    double times;
} windows[] = {
    {BEO_RDMA_RX_BYTES_PER_S, BEO_RAW_RDMA_RX_BYTES, BEO_RAW_RDMA_MS, 1},
    {BEO_RDMA_TX_BYTES_PER_S, BEO_RAW_RDMA_TX_BYTES, BEO_RAW_RDMA_MS, 1},
    {BEO_RDMA_ERRORS_PER_S, BEO_RAW_RDMA_ERRORS, BEO_RAW_RDMA_ERRORS_MS, 1},
    {BEO_DISK_READ_BYTES_PER_S, BEO_RAW_DISK_READ_SECTORS, BEO_RAW_DISK_MS, BEO_SECTOR_BYTES},
    {BEO_DISK_WRITE_BYTES_PER_S, BEO_RAW_DISK_WRITE_SECTORS, BEO_RAW_DISK_MS, BEO_SECTOR_BYTES},
    {BEO_POWER_WATTS, BEO_RAW_ENERGY_UJ, BEO_RAW_ENERGY_MS, 1e-6},
};

static const struct total {
    enum beo_metric_id metric;
    enum beo_raw_id raw;
} network_totals[] = {
    {BEO_NET_RX_BYTES_PER_S, BEO_RAW_NET_RX_BYTES},
    {BEO_NET_TX_BYTES_PER_S, BEO_RAW_NET_TX_BYTES},
    {BEO_NET_RX_PACKETS_PER_S, BEO_RAW_NET_RX_PACKETS},
    {BEO_NET_TX_PACKETS_PER_S, BEO_RAW_NET_TX_PACKETS},
    {BEO_NET_ERRORS_PER_S, BEO_RAW_NET_ERRORS},
    {BEO_NET_DROPS_PER_S, BEO_RAW_NET_DROPS},
};

void beo_sample_clear(struct beo_sample *sample)
{
    /* All ones is BEO_UNKNOWN, and as a double it is a NaN. */
    memset(sample, 0xff, sizeof *sample);
    sample->sequence = 0;
    sample->boot_ms = 0;
}

static void add_rates(const struct beo_sample *previous, const struct beo_sample *sample,
                      double values[BEO_METRIC_COUNT])
{
    const uint64_t *before = previous->raw;
    const uint64_t *after = sample->raw;
    if (previous->boot_ms >= sample->boot_ms || before[BEO_RAW_BOOT_ID] != after[BEO_RAW_BOOT_ID] ||
        before[BEO_RAW_RUN_ID] != after[BEO_RAW_RUN_ID])
        return;
    if (before[BEO_RAW_CPU_SET] == after[BEO_RAW_CPU_SET])
        beo_counter_cpu(before + BEO_RAW_CPU_USER, after + BEO_RAW_CPU_USER, values);
    if (before[BEO_RAW_NET_EPOCH] != after[BEO_RAW_NET_EPOCH])
        return;
    for (const struct total *row = network_totals; row < network_totals + BEO_COUNT(network_totals);
         row++)
        values[row->metric] =
            beo_counter_rate(beo_counter_rise(before[row->raw], after[row->raw], 0),
                             sample->boot_ms - previous->boot_ms);
}

void beo_sample_values(const struct beo_sample *previous, const struct beo_sample *sample,
                       double date, double values[BEO_METRIC_COUNT])
{
    const uint64_t *raw = sample->raw;
    for (int id = 0; id < BEO_METRIC_COUNT; id++)
        values[id] = NAN;
    for (const struct gauge *row = gauges; row < gauges + BEO_COUNT(gauges); row++)
        values[row->metric] = beo_counter_value(raw[row->raw]) * row->times / row->over;
    for (const struct window *row = windows; row < windows + BEO_COUNT(windows); row++)
        values[row->metric] = beo_counter_rate(raw[row->rise], raw[row->elapsed]) * row->times;
    if (raw[BEO_RAW_ARC_BYTES] != BEO_UNKNOWN) {
        double arc = (double)raw[BEO_RAW_ARC_BYTES];
        double used = values[BEO_MEM_USED_BYTES];
        values[BEO_MEM_USED_BYTES] = used < arc ? 0 : used - arc;
        values[BEO_MEM_CACHE_BYTES] += arc;
    }
    values[BEO_TEMPERATURE_CELSIUS] =
        (beo_counter_value(raw[BEO_RAW_MILLIKELVIN]) - BEO_ZERO_CELSIUS) / 1000;
    values[BEO_UPTIME_S] = (double)sample->boot_ms / 1000;
    /* Signed: a board with no clock battery may think that it booted before 1970. */
    if (raw[BEO_RAW_CLOCK_MS] != BEO_UNKNOWN)
        values[BEO_CLOCK_SKEW_S] =
            (double)(int64_t)(raw[BEO_RAW_CLOCK_MS] + sample->boot_ms) / 1000 - date;
    if (previous)
        add_rates(previous, sample, values);
}
