/* job_use.h - what a job of the queues uses, from the figures of its nodes. No I/O. */
#ifndef BEO_TUI_JOB_USE_H
#define BEO_TUI_JOB_USE_H

#include "common/slurm.h"
#include "monitor/client.h"

/* Each figure is NaN unless all of the job's nodes have reported it. */
struct beo_job_use {
    double cpu_percent; /* of the cores that it holds */
    double memory_bytes;
    double traffic_bytes_per_s; /* sent */
    bool shared;                /* other jobs count on some node, so these are upper bounds */
    int unused_cores;           /* 0 unless it leaves most of its cores idle, past its start */
};

/* One for each of slurm's jobs; the caller frees the array. snapshot may be NULL. */
struct beo_job_use *beo_job_uses(const struct beo_slurm *slurm,
                                 const struct beo_snapshot *snapshot);

#endif
