/* child.h - one cluster's job: a `beo run` whose own messages get the cluster's name. */
#ifndef BEO_PROVISION_ACROSS_CHILD_H
#define BEO_PROVISION_ACROSS_CHILD_H

#include "bridge/gateway.h"
#include "provision/across/across.h"

/* Starts zeroed, and stays where it is while it runs. */
struct beo_child {
    const char *name;
    uv_process_t process;
    int errors;
    pthread_t labeller;
    bool running;
    int status;      /* the exit status, or 128 plus a signal's number */
    double ended_at; /* 0 until then */
};

/* terminal_lock is a file that all children share. After a failure it may still be running, until
 * the loop has turned. */
int beo_child_start(struct beo_child *child, uv_loop_t *loop, const struct beo_side *side,
                    const struct beo_ticket *ticket, int terminal_lock, struct beo_error *err);
void beo_child_signal(struct beo_child *child, int number);
/* Once it no longer runs: blocks until all that it wrote has been passed on. */
void beo_child_finish(struct beo_child *child);

#endif
