#include "agents/workers.h"

#include "common/alloc.h"

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* Jobs that are still queued after this long get another thread. */
#define STUCK_MS 20
#define STACK_BYTES ((size_t)256 * 1024)

struct beo_workers {
    pthread_mutex_t lock;
    pthread_cond_t work;
    pthread_cond_t done;
    struct beo_job *queue;
    unsigned threads;
    unsigned idle;
    bool ending;
};

struct beo_workers *beo_workers_create(void)
{
    struct beo_workers *workers = beo_alloc(1, sizeof *workers);
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->work, NULL);
    pthread_cond_init(&workers->done, NULL);
    return workers;
}

void beo_workers_destroy(struct beo_workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->ending = true;
    pthread_cond_broadcast(&workers->work);
    while (workers->threads > 0)
        pthread_cond_wait(&workers->done, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
    free(workers);
}

static void *serve(void *argument)
{
    struct beo_workers *workers = argument;
    pthread_mutex_lock(&workers->lock);
    /* One idle thread is enough. */
    while (workers->queue || (!workers->ending && workers->idle == 1)) {
        struct beo_job *job = workers->queue;
        if (!job) {
            pthread_cond_wait(&workers->work, &workers->lock);
            continue;
        }
        workers->queue = job->next;
        workers->idle--;
        pthread_mutex_unlock(&workers->lock);
        job->run(job);
        pthread_mutex_lock(&workers->lock);
        job->busy = false;
        workers->idle++;
        if (!workers->queue) {
            /* Unlocked, or the waiter would wake only to wait for the lock. */
            pthread_mutex_unlock(&workers->lock);
            pthread_cond_signal(&workers->done);
            pthread_mutex_lock(&workers->lock);
        }
    }
    workers->idle--;
    workers->threads--;
    pthread_cond_signal(&workers->done);
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static void add_thread(struct beo_workers *workers)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, serve, workers) == 0) {
        workers->threads++;
        workers->idle++;
    }
    pthread_attr_destroy(&attributes);
}

static bool any_busy(struct beo_job *const *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (jobs[i]->busy)
            return true;
    return false;
}

/* Returns false if the jobs are still busy after STUCK_MS. */
static bool wait_a_while(struct beo_workers *workers, struct beo_job *const *jobs, size_t count)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += STUCK_MS * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    while (any_busy(jobs, count))
        if (pthread_cond_clockwait(&workers->done, &workers->lock, CLOCK_MONOTONIC, &until) != 0)
            return false;
    return true;
}

void beo_workers_run(struct beo_workers *workers, struct beo_job *const *jobs, size_t count,
                     unsigned wait_ms)
{
    pthread_mutex_lock(&workers->lock);
    for (size_t i = count; i-- > 0;) {
        jobs[i]->busy = true;
        jobs[i]->next = workers->queue;
        workers->queue = jobs[i];
    }
    if (workers->idle == 0)
        add_thread(workers);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->work);

    pthread_mutex_lock(&workers->lock);
    for (unsigned waited = 0; waited < wait_ms && !wait_a_while(workers, jobs, count);
         waited += STUCK_MS)
        if (workers->queue && workers->idle == 0)
            add_thread(workers);
    pthread_mutex_unlock(&workers->lock);
}
