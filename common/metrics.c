#include "common/metrics.h"

#include <strings.h>

#define ROW(name, column, unit, combine, decimals, help)                     \
    {                                                                        \
        name, column, help, BEO_UNIT_##unit, BEO_COMBINE_##combine, decimals \
    }

// clang-format off
const struct beo_metric beo_metrics[BEO_METRIC_COUNT] = {
    [BEO_CPU_PERCENT] = ROW("cpu_percent", "cpu_percent", PERCENT, MEAN, 1,
        "CPU busy: user, nice, system and interrupts"),
    [BEO_CPU_USER_PERCENT] = ROW("cpu_user_percent", "cpu_user_percent", PERCENT, MEAN, 1,
        "CPU in programs and guests"),
    [BEO_CPU_NICE_PERCENT] = ROW("cpu_nice_percent", "cpu_nice_percent", PERCENT, MEAN, 1,
        "CPU in programs of low priority"),
    [BEO_CPU_SYSTEM_PERCENT] = ROW("cpu_system_percent", "cpu_system_percent", PERCENT, MEAN, 1,
        "CPU in the kernel"),
    [BEO_CPU_IRQ_PERCENT] = ROW("cpu_irq_percent", "cpu_irq_percent", PERCENT, MEAN, 1,
        "CPU in hard and soft interrupts"),
    [BEO_CPU_IOWAIT_PERCENT] = ROW("cpu_iowait_percent", "cpu_iowait_percent", PERCENT, MEAN, 1,
        "CPU idle while waiting for I/O"),
    [BEO_CPU_STEAL_PERCENT] = ROW("cpu_steal_percent", "cpu_steal_percent", PERCENT, MEAN, 1,
        "CPU withheld by the hypervisor"),
    [BEO_LOAD1] = ROW("load1", "load1", NUMBER, SUM, 2, "Load average over 1 minute"),
    [BEO_LOAD5] = ROW("load5", "load5", NUMBER, SUM, 2, "Load average over 5 minutes"),
    [BEO_LOAD15] = ROW("load15", "load15", NUMBER, SUM, 2, "Load average over 15 minutes"),
    [BEO_PROCS_RUNNING] = ROW("procs_running", "procs_running", NUMBER, SUM, 0,
        "Runnable threads, without the agent"),
    [BEO_MEM_TOTAL_BYTES] = ROW("mem_total_bytes", "mem_total_bytes", BYTES, SUM, 0, "Memory"),
    [BEO_MEM_USED_BYTES] = ROW("mem_used_bytes", "mem_used_bytes", BYTES, SUM, 0,
        "Memory that a new program cannot have"),
    [BEO_MEM_CACHE_BYTES] = ROW("mem_cache_bytes", "mem_cache_bytes", BYTES, SUM, 0,
        "Memory in caches that can shrink"),
    [BEO_HUGE_TOTAL_BYTES] = ROW("huge_total_bytes", "huge_total_bytes", BYTES, SUM, 0,
        "Huge page pool, which counts as used memory"),
    [BEO_HUGE_FREE_BYTES] = ROW("huge_free_bytes", "huge_free_bytes", BYTES, SUM, 0,
        "Free part of the huge page pool"),
    [BEO_SWAP_TOTAL_BYTES] = ROW("swap_total_bytes", "swap_total_bytes", BYTES, SUM, 0, "Swap"),
    [BEO_SWAP_USED_BYTES] = ROW("swap_used_bytes", "swap_used_bytes", BYTES, SUM, 0, "Swap in use"),
    [BEO_NET_RX_BYTES_PER_S] = ROW("net_rx_bytes_per_s", "net_rx_bytes_per_s", BYTES_PER_S, SUM, 0,
        "Network bytes received"),
    [BEO_NET_TX_BYTES_PER_S] = ROW("net_tx_bytes_per_s", "net_tx_bytes_per_s", BYTES_PER_S, SUM, 0,
        "Network bytes sent"),
    [BEO_NET_RX_PACKETS_PER_S] = ROW("net_rx_packets_per_s", "net_rx_packets", PER_S, SUM, 1,
        "Network packets received"),
    [BEO_NET_TX_PACKETS_PER_S] = ROW("net_tx_packets_per_s", "net_tx_packets", PER_S, SUM, 1,
        "Network packets sent"),
    [BEO_NET_ERRORS_PER_S] = ROW("net_errors_per_s", "net_errors_per_s", PER_S, SUM, 2,
        "Network errors, both ways"),
    [BEO_NET_DROPS_PER_S] = ROW("net_drops_per_s", "net_drops_per_s", PER_S, SUM, 2,
        "Network packets dropped, both ways"),
    [BEO_NET_SPEED_MBIT_PER_S] = ROW("net_speed_mbit_per_s", "net_speed_mbit", MBIT_PER_S, MIN, 0,
        "Speed of the fastest network link that is up"),
    [BEO_RDMA_RX_BYTES_PER_S] = ROW("rdma_rx_bytes_per_s", "rdma_rx_bytes_per_s", BYTES_PER_S, SUM,
        0, "Bytes received on InfiniBand and other RDMA ports"),
    [BEO_RDMA_TX_BYTES_PER_S] = ROW("rdma_tx_bytes_per_s", "rdma_tx_bytes_per_s", BYTES_PER_S, SUM,
        0, "Bytes sent on InfiniBand and other RDMA ports"),
    [BEO_RDMA_ERRORS_PER_S] = ROW("rdma_errors_per_s", "rdma_errors_per_s", PER_S, SUM, 2,
        "Symbol, receive and link errors on RDMA ports"),
    [BEO_RDMA_SPEED_MBIT_PER_S] = ROW("rdma_speed_mbit_per_s", "rdma_speed_mbit", MBIT_PER_S, MIN,
        0, "Speed of the fastest active RDMA port"),
    [BEO_DISK_READ_BYTES_PER_S] = ROW("disk_read_bytes_per_s", "disk_read_bytes", BYTES_PER_S, SUM,
        0, "Bytes read from physical disks"),
    [BEO_DISK_WRITE_BYTES_PER_S] = ROW("disk_write_bytes_per_s", "disk_write_bytes", BYTES_PER_S,
        SUM, 0, "Bytes written to physical disks"),
    [BEO_DISK_TOTAL_BYTES] = ROW("disk_total_bytes", "disk_total_bytes", BYTES, SUM, 0,
        "Size of the root file system"),
    [BEO_DISK_FREE_BYTES] = ROW("disk_free_bytes", "disk_free_bytes", BYTES, SUM, 0,
        "Space for users on the root file system"),
    [BEO_DISK_FULLEST_PERCENT] = ROW("disk_fullest_percent", "disk_fullest", PERCENT, MAX, 1,
        "Use of the fullest writable local file system"),
    [BEO_PRESSURE_CPU_PERCENT] = ROW("pressure_cpu_percent", "pressure_cpu", PERCENT, MEAN, 2,
        "Time in which some task waited for a CPU"),
    [BEO_PRESSURE_MEM_PERCENT] = ROW("pressure_mem_percent", "pressure_mem", PERCENT, MEAN, 2,
        "Time in which some task waited for memory"),
    [BEO_PRESSURE_IO_PERCENT] = ROW("pressure_io_percent", "pressure_io", PERCENT, MEAN, 2,
        "Time in which some task waited for I/O"),
    [BEO_OOM_KILLS] = ROW("oom_kills", "oom_kills", NUMBER, SUM, 0,
        "Processes killed for lack of memory since boot"),
    [BEO_TEMPERATURE_CELSIUS] = ROW("temperature_celsius", "temperature_celsius", CELSIUS, MAX, 1,
        "Hottest CPU sensor, or hottest thermal zone"),
    [BEO_POWER_WATTS] = ROW("power_watts", "power_watts", WATTS, SUM, 1,
        "Power of CPU packages and memory, not wall power"),
    [BEO_UPTIME_S] = ROW("uptime_s", "uptime_s", SECONDS, MIN, 0, "Time since boot"),
    [BEO_USERS] = ROW("users", "users", NUMBER, SUM, 0, "Accounts that are logged in"),
    [BEO_CLOCK_SKEW_S] = ROW("clock_skew_s", "clock_skew_s", SECONDS, MEAN, 1,
        "How far the node's clock is ahead of the head's"),
};
// clang-format on

int beo_metric_find(const char *name)
{
    for (int id = 0; id < BEO_METRIC_COUNT; id++)
        if (strcasecmp(name, beo_metrics[id].name) == 0)
            return id;
    return -1;
}
