/* Signs of too much work: load averages, pressure and out-of-memory kills. */
#include "agents/collector.h"

#include <string.h>

#define KERNEL_LOAD_PERIOD_MS 5000

static void close_file(void *state)
{
    beo_held_close(state);
}

struct load {
    struct beo_held file; /* first, for close_file() */
    uint64_t values[3];
    uint64_t read_ms;
    uint64_t steady_until_ms;
};

static void read_load(void *state, struct beo_reading *reading)
{
    struct load *load = state;
    uint64_t *values = reading->sample->raw + BEO_RAW_LOAD1;
    if (reading->now_ms < load->steady_until_ms) {
        memcpy(values, load->values, sizeof load->values);
        load->read_ms = reading->now_ms;
        return;
    }
    const char *at = beo_held_read(&load->file, reading->root, "proc/loadavg", reading->text);
    for (size_t i = 0; at && i < BEO_COUNT(load->values); i++)
        values[i] = beo_scan_hundredths(&at);
    /* They changed after the last reading, so they cannot change again for a whole period from it.
     */
    if (load->file.generated && load->read_ms &&
        memcmp(values, load->values, sizeof load->values) != 0)
        load->steady_until_ms = load->read_ms + KERNEL_LOAD_PERIOD_MS;
    memcpy(load->values, values, sizeof load->values);
    load->read_ms = reading->now_ms;
}

const struct beo_collector beo_collector_load = {"load", sizeof(struct load), read_load,
                                                 .close = close_file};

static void read_oom(void *state, struct beo_reading *reading)
{
    const char *text = beo_held_read(state, reading->root, "proc/vmstat", reading->text);
    reading->sample->raw[BEO_RAW_OOM_KILLS] = beo_scan_field(text, "oom_kill ");
}

const struct beo_collector beo_collector_oom = {"oom", sizeof(struct beo_held), read_oom,
                                                .close = close_file};

/* In the order of their fields in a sample. */
static const char *const pressure_paths[] = {"proc/pressure/cpu", "proc/pressure/memory",
                                             "proc/pressure/io"};

struct pressure {
    struct beo_held files[BEO_COUNT(pressure_paths)];
};

static void read_pressure(void *state, struct beo_reading *reading)
{
    struct pressure *pressure = state;
    for (size_t i = 0; i < BEO_COUNT(pressure_paths); i++) {
        const char *at = beo_scan_after(
            beo_held_read(&pressure->files[i], reading->root, pressure_paths[i], reading->text),
            "some avg10=");
        if (at)
            reading->sample->raw[BEO_RAW_PRESSURE_CPU + i] = beo_scan_hundredths(&at);
    }
}

static void close_pressure(void *state)
{
    for (size_t i = 0; i < BEO_COUNT(pressure_paths); i++)
        beo_held_close(&((struct pressure *)state)->files[i]);
}

const struct beo_collector beo_collector_pressure = {"pressure", sizeof(struct pressure),
                                                     read_pressure, .close = close_pressure};
