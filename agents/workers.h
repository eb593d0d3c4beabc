/* workers.h - run calls that may block for ever, away from the thread that samples. One thread
 * serves them all until a call sticks; another then takes over the rest. */
#ifndef BEO_AGENTS_WORKERS_H
#define BEO_AGENTS_WORKERS_H

#include <stdatomic.h>
#include <stddef.h>

struct beo_job {
    void (*run)(struct beo_job *job);
    /* While this is set, the job and all that it uses belong to a worker. */
    atomic_bool busy;
    struct beo_job *next;
};

struct beo_workers;

/* Starts no thread yet, so the process may still fork or change its user. */
struct beo_workers *beo_workers_create(void);
/* Waits for every job. Accepts NULL. */
void beo_workers_destroy(struct beo_workers *workers);

/* Starts jobs that are not busy, and waits at most wait_ms for them to end. */
void beo_workers_run(struct beo_workers *workers, struct beo_job *const *jobs, size_t count,
                     unsigned wait_ms);

#endif
