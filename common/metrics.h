/* metrics.h - the metric table, raw samples, and the pure step from two samples to values.
 * Needs libc only. */
#ifndef BEO_COMMON_METRICS_H
#define BEO_COMMON_METRICS_H

#include <stdbool.h>
#include <stdint.h>

/* What users see. A value is a double, and NaN when unknown. The order is neither stored nor sent
 * to agents: files and reports go by name. */
enum beo_metric_id {
    BEO_CPU_PERCENT,
    BEO_CPU_USER_PERCENT,
    BEO_CPU_NICE_PERCENT,
    BEO_CPU_SYSTEM_PERCENT,
    BEO_CPU_IRQ_PERCENT,
    BEO_CPU_IOWAIT_PERCENT,
    BEO_CPU_STEAL_PERCENT,
    BEO_LOAD1,
    BEO_LOAD5,
    BEO_LOAD15,
    BEO_PROCS_RUNNING,
    BEO_MEM_TOTAL_BYTES,
    BEO_MEM_USED_BYTES,
    BEO_MEM_CACHE_BYTES,
    BEO_HUGE_TOTAL_BYTES,
    BEO_HUGE_FREE_BYTES,
    BEO_SWAP_TOTAL_BYTES,
    BEO_SWAP_USED_BYTES,
    BEO_NET_RX_BYTES_PER_S,
    BEO_NET_TX_BYTES_PER_S,
    BEO_NET_RX_PACKETS_PER_S,
    BEO_NET_TX_PACKETS_PER_S,
    BEO_NET_ERRORS_PER_S,
    BEO_NET_DROPS_PER_S,
    BEO_NET_SPEED_MBIT_PER_S,
    BEO_RDMA_RX_BYTES_PER_S,
    BEO_RDMA_TX_BYTES_PER_S,
    BEO_RDMA_ERRORS_PER_S,
    BEO_RDMA_SPEED_MBIT_PER_S,
    BEO_DISK_READ_BYTES_PER_S,
    BEO_DISK_WRITE_BYTES_PER_S,
    BEO_DISK_TOTAL_BYTES,
    BEO_DISK_FREE_BYTES,
    BEO_DISK_FULLEST_PERCENT,
    BEO_PRESSURE_CPU_PERCENT,
    BEO_PRESSURE_MEM_PERCENT,
    BEO_PRESSURE_IO_PERCENT,
    BEO_OOM_KILLS,
    BEO_TEMPERATURE_CELSIUS,
    BEO_POWER_WATTS,
    BEO_UPTIME_S,
    BEO_USERS,
    BEO_CLOCK_SKEW_S,
    BEO_METRIC_COUNT
};

enum beo_unit {
    BEO_UNIT_NUMBER,
    BEO_UNIT_PERCENT,
    BEO_UNIT_BYTES,
    BEO_UNIT_BYTES_PER_S,
    BEO_UNIT_PER_S,
    BEO_UNIT_MBIT_PER_S,
    BEO_UNIT_CELSIUS,
    BEO_UNIT_WATTS,
    BEO_UNIT_SECONDS
};

/* How the known values of several nodes become one. */
enum beo_combine {
    BEO_COMBINE_SUM,
    BEO_COMBINE_MEAN,
    BEO_COMBINE_MAX,
    BEO_COMBINE_MIN
};

struct beo_metric {
    const char *name;   /* in JSON, history and graph: "net_rx_bytes_per_s" */
    const char *column; /* the RRD data source: at most 19 characters, never renamed */
    const char *help;   /* one short line */
    enum beo_unit unit;
    enum beo_combine combine;
    int decimals; /* worth storing and printing */
};

extern const struct beo_metric beo_metrics[BEO_METRIC_COUNT];

/* The beo_metric_id for a name in any letter case, or -1. */
int beo_metric_find(const char *name);

/* What agents send. These numbers are part of the wire format: add only at the end. */
enum beo_raw_id {
    /* Clock ticks: the first eight columns of /proc/stat. */
    BEO_RAW_CPU_USER,
    BEO_RAW_CPU_NICE,
    BEO_RAW_CPU_SYSTEM,
    BEO_RAW_CPU_IDLE,
    BEO_RAW_CPU_IOWAIT,
    BEO_RAW_CPU_IRQ,
    BEO_RAW_CPU_SOFTIRQ,
    BEO_RAW_CPU_STEAL,
    /* Running totals over the interfaces that count. */
    BEO_RAW_NET_RX_BYTES,
    BEO_RAW_NET_TX_BYTES,
    BEO_RAW_NET_RX_PACKETS,
    BEO_RAW_NET_TX_PACKETS,
    BEO_RAW_NET_ERRORS,
    BEO_RAW_NET_DROPS,
    BEO_RAW_MEM_USED_KB,
    BEO_RAW_MEM_CACHE_KB,
    BEO_RAW_PROCS_RUNNING,
    BEO_RAW_LOAD1, /* hundredths */
    BEO_RAW_LOAD5,
    BEO_RAW_LOAD15,
    BEO_RAW_SWAP_USED_KB,
    BEO_RAW_HUGE_FREE_KB,
    BEO_RAW_CLOCK_MS, /* the node's wall clock less its boot time */
    /* Counters that are read at a pace of their own give their rise over a window of *_MS. */
    BEO_RAW_RDMA_MS,
    BEO_RAW_RDMA_RX_BYTES,
    BEO_RAW_RDMA_TX_BYTES,
    BEO_RAW_RDMA_ERRORS_MS,
    BEO_RAW_RDMA_ERRORS,
    BEO_RAW_DISK_MS,
    BEO_RAW_DISK_READ_SECTORS,
    BEO_RAW_DISK_WRITE_SECTORS,
    BEO_RAW_ENERGY_MS,
    BEO_RAW_ENERGY_UJ,
    BEO_RAW_PRESSURE_CPU, /* hundredths of a percent */
    BEO_RAW_PRESSURE_MEM,
    BEO_RAW_PRESSURE_IO,
    BEO_RAW_DISK_FREE_KB,
    BEO_RAW_DISK_FULLEST, /* hundredths of a percent */
    BEO_RAW_MILLIKELVIN,
    BEO_RAW_OOM_KILLS,
    BEO_RAW_USERS,
    BEO_RAW_MEM_TOTAL_KB,
    BEO_RAW_SWAP_TOTAL_KB,
    BEO_RAW_HUGE_TOTAL_KB,
    BEO_RAW_DISK_TOTAL_KB,
    BEO_RAW_NET_SPEED_MBIT,
    BEO_RAW_RDMA_SPEED_MBIT,
    /* Topology, over the CPUs that are online now. */
    BEO_RAW_SOCKETS,
    BEO_RAW_CORES,
    BEO_RAW_THREADS,
    BEO_RAW_NUMA_NODES,
    /* Counters of two samples compare only where these are equal. */
    BEO_RAW_BOOT_ID,   /* its first 60 bits */
    BEO_RAW_RUN_ID,    /* random; new each time the agent starts, and sequences restart with it */
    BEO_RAW_CPU_SET,   /* changes when a CPU goes offline or returns */
    BEO_RAW_NET_EPOCH, /* changes when an interface's counters restart */
    BEO_RAW_ARC_BYTES, /* ZFS cache that can shrink, which the kernel counts as used */
    BEO_RAW_COUNT
};

#define BEO_UNKNOWN UINT64_MAX
#define BEO_ZERO_CELSIUS 273150 /* in millikelvin */
#define BEO_CUSTOM_MAX 32       /* metrics of a node's own */
#define BEO_CUSTOM_NAME_SIZE 20 /* [a-z][a-z0-9_]* and its NUL, so it fits an RRD data source */

struct beo_sample {
    uint64_t sequence; /* 1, 2, 3 and so on within one run of the agent */
    uint64_t boot_ms;  /* CLOCK_BOOTTIME at the node */
    uint64_t raw[BEO_RAW_COUNT];
    double custom[BEO_CUSTOM_MAX]; /* by slot, finite or NaN; common/wire.h delivers the names */
};

/* Makes everything unknown, and sequence and boot_ms 0. */
void beo_sample_clear(struct beo_sample *sample);

/* Fills in every metric. Rates are unknown if previous is NULL, not earlier, or from another boot
 * or run. date is the sample's time on the head's clock, in epoch seconds; it serves only for
 * clock_skew_s, and may be NaN. */
void beo_sample_values(const struct beo_sample *previous, const struct beo_sample *sample,
                       double date, double values[BEO_METRIC_COUNT]);

#endif
