/* Signs of too much work: load averages, pressure and out-of-memory kills. */
#include "agents/collector.h"

static void close_file(void *state)
{
    beo_held_close(state);
}

static void read_load(void *state, struct beo_reading *reading)
{
    const char *at = beo_held_read(state, reading->root, "proc/loadavg", reading->text);
    for (int id = BEO_RAW_LOAD1; at && id <= BEO_RAW_LOAD15; id++)
        reading->sample->raw[id] = beo_scan_hundredths(&at);
}

const struct beo_collector beo_collector_load = {"load", sizeof(struct beo_held), read_load,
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
