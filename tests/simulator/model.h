/* model.h - what a simulated node reports. A sample is a function of the node and the sequence, so
 * a backlog needs no memory. */
#ifndef BEO_TESTS_SIMULATOR_MODEL_H
#define BEO_TESTS_SIMULATOR_MODEL_H

#include "common/detail.h"

enum sim_trait {
    SIM_DOWN,
    SIM_SLOW,
    SIM_HOT,
    SIM_FULL_MEMORY,
    SIM_FULL_DISK,
    SIM_LINK_ERRORS,
    SIM_SLOW_LINK,
    SIM_GPU,
    SIM_TRAIT_COUNT
};

#define SIM_SOCKETS 2
#define SIM_CORES 16
#define SIM_THREADS 32
#define SIM_MEMORY_KB (UINT64_C(128) << 20)
#define SIM_DISK_KB (UINT64_C(900) << 20)

struct sim_model {
    size_t index;
    size_t job; /* the nodes of a job behave alike */
    bool traits[SIM_TRAIT_COUNT];
    uint64_t run_id;
    int64_t epoch; /* the wall clock at sequence 0; there is a sample a second */
};

/* The node's boot clock at sequence 0. */
uint64_t sim_uptime_ms(const struct sim_model *model);
void sim_sample(const struct sim_model *model, uint64_t sequence, struct beo_sample *sample);
/* Appends rows. */
void sim_detail(const struct sim_model *model, uint64_t sequence, struct beo_detail *detail);

#endif
