/* collector.h - a collector reads one source into a sample, or into rows of detail. Each has a file
 * under collectors/ and a row in sampler.c. */
#ifndef BEO_AGENTS_COLLECTOR_H
#define BEO_AGENTS_COLLECTOR_H

#include "agents/source.h"
#include "common/detail.h"
#include "common/wire.h"

/* How often a collector looks for devices that have come or gone. */
#define BEO_SURVEY_MS 60000

struct beo_reading {
    /* Given */
    int root;
    const char *custom_folder; /* or NULL */
    uint64_t now_ms;
    struct beo_buffer *text; /* scratch */
    /* Taken. The collector's own fields of the sample start unknown. */
    struct beo_sample *sample;
    struct beo_detail *detail;            /* NULL unless detail is wanted instead */
    const struct beo_custom_names *names; /* in the collector's state */
    uint64_t period_ms;                   /* until the next reading; starts as the usual one */
    char note[100];                       /* why something is unknown, if the user can mend it */
};

struct beo_collector {
    const char *name;
    size_t size; /* of its state, which starts zeroed */
    void (*read)(void *state, struct beo_reading *reading);
    /* Optional: open what needs root, and release what the state holds. */
    void (*open)(void *state, int root);
    void (*close)(void *state);
};

/* Makes and frees its state. */
void *beo_collector_open(const struct beo_collector *collector, int root);
void beo_collector_close(const struct beo_collector *collector, void *state);

/* True, once, each time the clock enters another period. *last starts as 0. */
static inline bool beo_period_due(uint64_t *last, uint64_t now_ms, uint64_t period_ms)
{
    if (*last && *last / period_ms == now_ms / period_ms)
        return false;
    *last = now_ms ? now_ms : 1;
    return true;
}

extern const struct beo_collector beo_collector_cores;
extern const struct beo_collector beo_collector_cpu;
extern const struct beo_collector beo_collector_custom;
extern const struct beo_collector beo_collector_disks;
extern const struct beo_collector beo_collector_links;
extern const struct beo_collector beo_collector_load;
extern const struct beo_collector beo_collector_memory;
extern const struct beo_collector beo_collector_network;
extern const struct beo_collector beo_collector_oom;
extern const struct beo_collector beo_collector_power;
extern const struct beo_collector beo_collector_pressure;
extern const struct beo_collector beo_collector_processes;
extern const struct beo_collector beo_collector_rdma;
extern const struct beo_collector beo_collector_space;
extern const struct beo_collector beo_collector_temperature;
extern const struct beo_collector beo_collector_topology;
extern const struct beo_collector beo_collector_users;

#endif
