/* CPU time from proc/stat: the whole node's, and each core's as detail. */
#include "agents/collector.h"
#include "common/counter.h"

#include <stdio.h>
#include <string.h>

#define CPU_NUMBER_MAX 16384

struct cpu {
    struct beo_held stat;
};

/* Later columns are guest time, which user and nice already hold. */
static void scan_columns(const char *at, uint64_t columns[BEO_CPU_COLUMNS])
{
    for (int column = 0; column < BEO_CPU_COLUMNS; column++)
        columns[column] = beo_scan_number(&at);
}

static bool is_cpu_line(const char *line)
{
    return line && line[0] == 'c' && line[1] == 'p' && line[2] == 'u';
}

static void read_cpu(void *state, struct beo_reading *reading)
{
    struct cpu *cpu = state;
    uint64_t *raw = reading->sample->raw;
    const char *line = beo_held_read(&cpu->stat, reading->root, "proc/stat", reading->text);
    if (!is_cpu_line(line) || line[3] != ' ')
        return;
    scan_columns(line + 3, raw + BEO_RAW_CPU_USER);
    /* The total's idle time jumps when a CPU goes or returns. */
    uint32_t set = 0;
    while (is_cpu_line(line = beo_scan_next_line(line))) {
        const char *at = line + 3;
        set = set * 1000003 + (uint32_t)beo_scan_number(&at) + 1;
    }
    raw[BEO_RAW_CPU_SET] = set;
    uint64_t running = beo_scan_field(line, "procs_running ");
    if (running != BEO_UNKNOWN)
        raw[BEO_RAW_PROCS_RUNNING] = running ? running - 1 : 0; /* this reader is one of them */
}

static void close_cpu(void *state)
{
    beo_held_close(&((struct cpu *)state)->stat);
}

const struct beo_collector beo_collector_cpu = {"cpu", sizeof(struct cpu), read_cpu,
                                                .close = close_cpu};

struct core {
    uint64_t round; /* the last in which it was online */
    uint64_t columns[BEO_CPU_COLUMNS];
};

struct cores {
    struct core *by_number;
    size_t count;
    uint64_t round;
};

static void add_core(struct cores *cores, size_t number, const char *at, struct beo_detail *detail)
{
    while (cores->count <= number)
        BEO_APPEND(cores->by_number, cores->count)->round = 0;
    struct core *core = &cores->by_number[number];
    struct core now = {.round = cores->round};
    scan_columns(at, now.columns);
    char name[24];
    snprintf(name, sizeof name, "%zu", number);
    double *row = beo_detail_add(detail, BEO_DETAIL_CORE, name, "")->values;
    if (core->round && core->round + 1 == now.round) {
        double values[BEO_METRIC_COUNT];
        beo_counter_cpu(core->columns, now.columns, values);
        row[0] = values[BEO_CPU_PERCENT];
        row[1] = values[BEO_CPU_USER_PERCENT] + values[BEO_CPU_NICE_PERCENT];
        row[2] = row[0] - row[1];
        row[3] = values[BEO_CPU_IOWAIT_PERCENT];
        row[4] = values[BEO_CPU_STEAL_PERCENT];
    }
    *core = now;
}

static void read_cores(void *state, struct beo_reading *reading)
{
    struct cores *cores = state;
    cores->round++;
    for (const char *line = beo_source_read(reading->root, reading->text, "proc/stat");
         is_cpu_line(line); line = beo_scan_next_line(line)) {
        const char *at = line + 3;
        uint64_t number = *at == ' ' ? BEO_UNKNOWN : beo_scan_number(&at);
        if (number < CPU_NUMBER_MAX)
            add_core(cores, (size_t)number, at, reading->detail);
    }
}

static void close_cores(void *state)
{
    free(((struct cores *)state)->by_number);
}

const struct beo_collector beo_collector_cores = {"cores", sizeof(struct cores), read_cores,
                                                  .close = close_cores};
