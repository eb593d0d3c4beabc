/* Waiting. MPI has to be polled, and the progress thread can wake a sleeper, so a wait spins only
 * while MPI has something to do for this rank. */
#include "bridge/rank.h"

#include "common/units.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EAGER_SPINS 200
#define BARRIER_SPIN_S 0.001
#define SHORTEST_NAP_S 0.0001
#define LONGEST_NAP_S 0.01

/* A futex, since a sleeper on a condition variable would need the busy lock to wake up. */
static atomic_uint changes;
static atomic_int sleepers;

void beo_rank_notify(void)
{
    changes++;
    if (sleepers)
        syscall(SYS_futex, &changes, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void nap(unsigned changes_seen, double seconds)
{
    long micros = (long)(seconds * 1e6);
    long timeout[] = {micros / 1000000, micros % 1000000 * 1000}; /* the kernel's own timespec */
    sleepers++;
    syscall(SYS_futex, &changes, FUTEX_WAIT_PRIVATE, changes_seen, timeout, NULL, 0);
    sleepers--;
}

void beo_transfer_complete(struct beo_transfer *transfer)
{
    transfer->state = BEO_TRANSFER_DONE;
    beo_rank_notify();
}

void beo_rank_sleep(double seconds)
{
    unsigned seen = changes;
    beo_unlock();
    nap(seen, seconds);
    beo_lock();
}

static double clamp_nap(double seconds)
{
    return seconds < SHORTEST_NAP_S  ? SHORTEST_NAP_S
           : seconds > LONGEST_NAP_S ? LONGEST_NAP_S
                                     : seconds;
}

/* The program may have MPI requests of its own that others wait for. */
static void nudge_mpi(void)
{
    beo_self.native->probe(BEO_ANY_SOURCE, BEO_ANY_TAG, NULL);
}

static void probe(void)
{
    if (beo_self.probed_count && beo_self.contenders) {
        sched_yield();
    } else if (beo_self.probed_count) {
        beo_lock();
        beo_match_probe();
        beo_unlock();
    }
}

static bool is_done(struct beo_transfer *transfer, bool may_block)
{
    enum beo_transfer_state state = transfer->state;
    if (state != BEO_TRANSFER_NATIVE)
        return state == BEO_TRANSFER_DONE;
    beo_status *status = transfer->receives ? &transfer->status : NULL;
    if (!beo_self.native->finish(&transfer->handle, may_block, transfer->type, status))
        return false;
    if (status)
        status->source += beo_self.first;
    beo_self.native_count--;
    atomic_store_explicit(&transfer->state, BEO_TRANSFER_DONE, memory_order_relaxed);
    return true;
}

int beo_await(int count, struct beo_transfer *const *transfers)
{
    for (unsigned long round = 0;; round++) {
        unsigned seen = changes;
        const struct beo_transfer *open = NULL;
        probe();
        for (int i = 0; i < count; i++) {
            if (transfers[i] && is_done(transfers[i], count == 1 && !beo_self.probed_count))
                return i;
            open = transfers[i] ? transfers[i] : open;
        }
        if (!open)
            return -1;
        if (open->is_future && beo_call_serve_nested())
            continue;
        bool polls = beo_self.native_count || beo_self.probed_count;
        if (polls ? open->state == BEO_TRANSFER_OURS : round > 0)
            nudge_mpi();
        if (!polls)
            nap(seen, clamp_nap(0.001 * (double)(round + 1)));
        else if (round > EAGER_SPINS && beo_self.serving && !beo_self.native_count)
            nap(seen, SHORTEST_NAP_S);
        else if (round > EAGER_SPINS)
            sched_yield();
    }
}

/* A nap is a sixteenth of the wait so far, which bounds what it adds. */
void beo_local_barrier(void)
{
    struct beo_transfer barrier = {0};
    double began = beo_monotonic_seconds();
    beo_self.native->ibarrier(&barrier.handle);
    while (!beo_self.native->finish(&barrier.handle, false, BEO_BYTE, NULL)) {
        double waited = beo_monotonic_seconds() - began;
        if (waited < BARRIER_SPIN_S || beo_self.native_count)
            continue;
        nap(changes, clamp_nap(waited / 16));
        /* One test may not be enough to see a message and act on it. */
        nudge_mpi();
    }
}

static void release(beo_request *request, beo_status *status)
{
    if (*request && (*request)->is_future)
        beo_rank_fail("a future is not a request; pass it to beo_collect");
    if (status)
        *status = *request ? (*request)->status : (beo_status){BEO_ANY_SOURCE, BEO_ANY_TAG, 0};
    free(*request);
    *request = NULL;
}

void beo_wait(beo_request *request, beo_status *status)
{
    beo_waitany(1, request, status);
}

int beo_waitany(int count, beo_request *requests, beo_status *status)
{
    beo_check_running("a wait");
    int index = beo_await(count, requests);
    release(index < 0 ? &(beo_request){NULL} : &requests[index], status);
    return index;
}

void beo_waitall(int count, beo_request *requests, beo_status *statuses)
{
    for (int i = 0; i < count; i++)
        beo_wait(&requests[i], statuses ? &statuses[i] : NULL);
}

int beo_test(beo_request *request, beo_status *status)
{
    beo_check_running("beo_test");
    probe();
    if (*request && !is_done(*request, false)) {
        if ((*request)->state == BEO_TRANSFER_OURS)
            nudge_mpi();
        return 0;
    }
    release(request, status);
    return 1;
}
