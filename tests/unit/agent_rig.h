/* agent_rig.h - a sampler over the test's own folder, on a clock that the test advances. */
#ifndef BEO_TESTS_AGENT_RIG_H
#define BEO_TESTS_AGENT_RIG_H

#include "agents/sampler.h"
#include "tests/unit/unit.h"

#include <math.h>

#define RIG_START_MS 600000

struct rig {
    int root;
    struct beo_sampler *sampler;
    uint64_t now_ms;
    unsigned wait_ms; /* for slow sources; generous unless a test makes one stick */
    struct beo_sample sample;
    double values[BEO_METRIC_COUNT];
    struct beo_detail detail;
    FILE *log;
    char *log_text;
    size_t log_length;
};

/* Takes the first sample. Custom metrics are read from metrics.d. */
void rig_start(struct rig *rig);
/* Only creates the sampler. */
void rig_open(struct rig *rig);
void rig_step(struct rig *rig, uint64_t elapsed_ms);
/* Reads detail, elapsed_ms later. */
void rig_look(struct rig *rig, uint64_t elapsed_ms);
/* NULL if the detail has no such row. */
const struct beo_detail_row *rig_row(const struct rig *rig, enum beo_detail_kind kind,
                                     const char *name);
const char *rig_log(struct rig *rig);
void rig_stop(struct rig *rig);

/* Writes path, formatted. */
void rig_write(const char *path, const char *format, ...) BEO_PRINTF(2, 3);
/* Adds an entry to a folder of sys/ as the kernel does: a link into devices/. */
void rig_device(const char *folder, const char *name, bool physical);

/* expected may be NAN. */
#define ASSERT_VALUE(actual, expected) rig_compare(actual, expected, #actual, __FILE__, __LINE__)
void rig_compare(double actual, double expected, const char *what, const char *file, unsigned line);

#endif
