#include "tests/simulator/model.h"

#include "common/alloc.h"

#include <math.h>
#include <stdio.h>

#define TICKS_PER_S (100.0 * SIM_THREADS)
#define FIRST_BOOT 1700000000
#define WINDOW_MS 10000

/* A job's share of the CPUs swings about its mean. */
static const struct job {
    const char *program;
    const char *user;
    double busy;
    double swing;
    double period_s;
    double memory;
    double network_bytes_per_s; /* when fully busy */
    double rdma_bytes_per_s;
    double disk_bytes_per_s;
} jobs[] = {
    {"solver", "alice", 0.975, 0.01, 47, 0.62, 3e6, 2.4e9, 2e5},
    {"train", "bob", 0.55, 0.35, 90, 0.41, 4e8, 0, 1.5e8},
    {"sshd", "root", 0.012, 0.002, 33, 0.03, 2e5, 0, 1e5},
    {"blast", "carol", 0.74, 0.12, 410, 0.80, 6e7, 0, 3e8},
    {"lammps", "dave", 0.96, 0.02, 21, 0.25, 1e6, 5.5e9, 1e5},
    {"make", "erin", 0.24, 0.2, 150, 0.12, 2e7, 0, 4e7},
};

static const struct job *job_of(const struct sim_model *model)
{
    return &jobs[model->job % BEO_COUNT(jobs)];
}

/* From 0 to 1, the same whenever it is asked for. */
static double noise(const struct sim_model *model, uint64_t when, uint64_t what)
{
    uint64_t mixed = (model->index * 1000003 + what) * 0x9e3779b97f4a7c15 + when;
    for (int round = 0; round < 2; round++)
        mixed = (mixed ^ (mixed >> 31)) * 0xbf58476d1ce4e5b9;
    return (double)(mixed >> 40) / (1 << 24);
}

/* Seconds of full load up to a sample. It never falls, nor rises by more than 1. */
static double work(const struct sim_model *model, uint64_t sequence)
{
    const struct job *job = job_of(model);
    double time = (double)(model->epoch - FIRST_BOOT) + (double)sequence;
    double speed = 2 * M_PI / job->period_s;
    double phase = (double)model->job + 0.4 * noise(model, 0, 0);
    double seconds = job->busy * (double)(sequence + 1000) +
                     job->swing * sin(speed * time + phase) / speed +
                     0.009 * noise(model, sequence, 1);
    return model->traits[SIM_SLOW] ? seconds * 0.41 : seconds;
}

static double mean_busy(const struct sim_model *model, uint64_t sequence, uint64_t seconds)
{
    uint64_t end = sequence > seconds ? sequence : seconds;
    return (work(model, end) - work(model, end - seconds)) / (double)seconds;
}

uint64_t sim_uptime_ms(const struct sim_model *model)
{
    return 1000 * (uint64_t)(86400 * (1 + 40 * noise(model, 0, 2)));
}

static void add_fast(const struct sim_model *model, uint64_t sequence, uint64_t *raw)
{
    const struct job *job = job_of(model);
    double done = work(model, sequence);
    double idle = (double)(sequence + 1000) - done;
    raw[BEO_RAW_CPU_USER] = (uint64_t)(TICKS_PER_S * done * 0.94);
    raw[BEO_RAW_CPU_SYSTEM] = (uint64_t)(TICKS_PER_S * done * 0.055);
    raw[BEO_RAW_CPU_SOFTIRQ] = (uint64_t)(TICKS_PER_S * done * 0.005);
    raw[BEO_RAW_CPU_IDLE] = (uint64_t)(TICKS_PER_S * idle * 0.98);
    raw[BEO_RAW_CPU_IOWAIT] = (uint64_t)(TICKS_PER_S * idle * 0.02);
    raw[BEO_RAW_NET_RX_BYTES] = (uint64_t)(done * job->network_bytes_per_s);
    raw[BEO_RAW_NET_TX_BYTES] = (uint64_t)(done * job->network_bytes_per_s * 0.6);
    raw[BEO_RAW_NET_RX_PACKETS] = raw[BEO_RAW_NET_RX_BYTES] / 1200;
    raw[BEO_RAW_NET_TX_PACKETS] = raw[BEO_RAW_NET_TX_BYTES] / 900;
    raw[BEO_RAW_NET_ERRORS] = model->traits[SIM_LINK_ERRORS] ? 3 * sequence : 0;

    double busy = mean_busy(model, sequence, 1);
    double used = model->traits[SIM_FULL_MEMORY]
                      ? 0.975
                      : job->memory * (0.88 + 0.08 * noise(model, 0, 3) + 0.04 * busy);
    raw[BEO_RAW_MEM_USED_KB] = (uint64_t)(used * (double)SIM_MEMORY_KB);
    raw[BEO_RAW_MEM_CACHE_KB] = (SIM_MEMORY_KB - raw[BEO_RAW_MEM_USED_KB]) / 3;
    raw[BEO_RAW_PROCS_RUNNING] = (uint64_t)(busy * SIM_THREADS + 0.5);
    raw[BEO_RAW_RDMA_MS] = 1000;
    raw[BEO_RAW_RDMA_RX_BYTES] = (uint64_t)(busy * job->rdma_bytes_per_s);
    raw[BEO_RAW_RDMA_TX_BYTES] = (uint64_t)(busy * job->rdma_bytes_per_s * 0.98);
}

/* What a real agent reads every ten seconds, and the kernel's load every five. */
static void add_slow(const struct sim_model *model, uint64_t sequence, uint64_t *raw)
{
    const struct job *job = job_of(model);
    raw[BEO_RAW_LOAD1] = (uint64_t)(TICKS_PER_S * mean_busy(model, sequence / 5 * 5, 60));
    raw[BEO_RAW_LOAD5] = (uint64_t)(TICKS_PER_S * mean_busy(model, sequence / 5 * 5, 300));
    raw[BEO_RAW_LOAD15] = (uint64_t)(TICKS_PER_S * mean_busy(model, sequence / 5 * 5, 900));
    double busy = mean_busy(model, sequence / 10 * 10, 10);
    raw[BEO_RAW_DISK_MS] = raw[BEO_RAW_ENERGY_MS] = raw[BEO_RAW_RDMA_ERRORS_MS] = WINDOW_MS;
    raw[BEO_RAW_DISK_READ_SECTORS] = (uint64_t)(10 * busy * job->disk_bytes_per_s / 512);
    raw[BEO_RAW_DISK_WRITE_SECTORS] = raw[BEO_RAW_DISK_READ_SECTORS] / 4;
    raw[BEO_RAW_ENERGY_UJ] = (uint64_t)(1e7 * (70 + 290 * busy));
    raw[BEO_RAW_PRESSURE_CPU] = (uint64_t)(150 * busy);
    raw[BEO_RAW_PRESSURE_IO] = (uint64_t)(busy * job->disk_bytes_per_s / 1e6);
    double celsius = model->traits[SIM_HOT] ? 96 : 34 + 36 * busy + 8 * noise(model, 0, 4);
    raw[BEO_RAW_MILLIKELVIN] = 273150 + 1000 * (uint64_t)celsius;
    double full = model->traits[SIM_FULL_DISK] ? 0.98 : 0.2 + 0.4 * noise(model, 0, 5);
    raw[BEO_RAW_DISK_FULLEST] = (uint64_t)(10000 * full);
    raw[BEO_RAW_DISK_FREE_KB] = (uint64_t)((1 - full) * (double)SIM_DISK_KB);
}

void sim_sample(const struct sim_model *model, uint64_t sequence, struct beo_sample *sample)
{
    beo_sample_clear(sample);
    sample->sequence = sequence;
    sample->boot_ms = sim_uptime_ms(model) + 1000 * sequence;
    uint64_t *raw = sample->raw;
    for (size_t id = 0; id < BEO_RAW_COUNT; id++)
        raw[id] = 0;
    add_fast(model, sequence, raw);
    add_slow(model, sequence, raw);
    raw[BEO_RAW_CLOCK_MS] = 1000 * (uint64_t)model->epoch - sim_uptime_ms(model);
    raw[BEO_RAW_MEM_TOTAL_KB] = SIM_MEMORY_KB;
    raw[BEO_RAW_SWAP_TOTAL_KB] = 8 << 20;
    raw[BEO_RAW_DISK_TOTAL_KB] = SIM_DISK_KB;
    raw[BEO_RAW_NET_SPEED_MBIT] = model->traits[SIM_SLOW_LINK] ? 1000 : 10000;
    raw[BEO_RAW_RDMA_SPEED_MBIT] = 100000;
    raw[BEO_RAW_SOCKETS] = raw[BEO_RAW_NUMA_NODES] = SIM_SOCKETS;
    raw[BEO_RAW_CORES] = SIM_CORES;
    raw[BEO_RAW_THREADS] = SIM_THREADS;
    raw[BEO_RAW_BOOT_ID] = model->index + 1;
    raw[BEO_RAW_RUN_ID] = model->run_id;
    if (model->traits[SIM_GPU])
        sample->custom[0] = round(100 * mean_busy(model, sequence, 1));
}

static void add_row(struct beo_detail *detail, enum beo_detail_kind kind, const char *name,
                    const char *text, const double *values, size_t count)
{
    struct beo_detail_row *row = beo_detail_add(detail, kind, name, text);
    for (size_t i = 0; i < count; i++)
        row->values[i] = values[i];
}

#define ROW(kind, name, text, ...)                                          \
    add_row(detail, BEO_DETAIL_##kind, name, text, (double[]){__VA_ARGS__}, \
            BEO_COUNT(((double[]){__VA_ARGS__})))

void sim_detail(const struct sim_model *model, uint64_t sequence, struct beo_detail *detail)
{
    struct beo_sample previous, sample;
    double v[BEO_METRIC_COUNT];
    sim_sample(model, sequence - 1, &previous);
    sim_sample(model, sequence, &sample);
    beo_sample_values(&previous, &sample, NAN, v);
    double cpu = v[BEO_CPU_PERCENT];
    for (unsigned core = 0; core < SIM_THREADS; core++) {
        char name[16];
        snprintf(name, sizeof name, "%u", core);
        double busy = cpu + fmin(cpu, 100 - cpu) * (2 * noise(model, sequence, 10 + core) - 1);
        ROW(CORE, name, "", busy, busy * 0.94, busy * 0.06, 0, 0);
    }
    ROW(INTERFACE, "eno1", "up", v[BEO_NET_RX_BYTES_PER_S], v[BEO_NET_TX_BYTES_PER_S],
        v[BEO_NET_ERRORS_PER_S], 0, v[BEO_NET_SPEED_MBIT_PER_S], 1);
    ROW(INTERFACE, "eno2", "down", 0, 0, 0, 0, NAN, 1);
    ROW(RDMA, "mlx5_0/1", "active", v[BEO_RDMA_RX_BYTES_PER_S], v[BEO_RDMA_TX_BYTES_PER_S], 0,
        v[BEO_RDMA_SPEED_MBIT_PER_S]);
    ROW(DISK, "nvme0n1", "", v[BEO_DISK_READ_BYTES_PER_S], v[BEO_DISK_WRITE_BYTES_PER_S],
        v[BEO_DISK_READ_BYTES_PER_S] / 2e7);
    ROW(FILESYSTEM, "/", "ext4", v[BEO_DISK_TOTAL_BYTES], v[BEO_DISK_FREE_BYTES],
        v[BEO_DISK_FULLEST_PERCENT]);
    ROW(SENSOR, "coretemp", "Package id 0", v[BEO_TEMPERATURE_CELSIUS]);
    ROW(SENSOR, "coretemp", "Package id 1", v[BEO_TEMPERATURE_CELSIUS] - 3);
    for (int rank = 0; rank < 8; rank++)
        ROW(PROCESS, job_of(model)->program, job_of(model)->user, 40210 + rank,
            cpu * SIM_THREADS / 8 * (1 - 0.002 * rank), v[BEO_MEM_USED_BYTES] / 9);
}
