/* fetch.h - bring files and trees back from many nodes. What a node sends is untrusted: it lands
 * below that node's folder or not at all, each file by rename. */
#ifndef BEO_PROVISION_BROADCAST_FETCH_H
#define BEO_PROVISION_BROADCAST_FETCH_H

#include "provision/ssh/ssh.h"

struct beo_fetch_target {
    struct beo_ssh_session *session; /* need not be open yet */
    const char *folder; /* on the head; made when the first file arrives. May be shared */

    /* Results. */
    bool ok;
    struct beo_error why; /* unless ok: the cause, without the node's name */
    size_t files;         /* and links; not folders */
    uint64_t bytes;
};

/* Starts zeroed. */
struct beo_fetch {
    /* NULL-terminated paths on the nodes, which may hold the wildcards * ? and [ ]. Each lands
     * under its last component, or the part from its first wildcard on. */
    const char *const *sources;
    /* If set, sources are relative to this folder on the nodes, and keep their whole path. */
    const char *from;
    bool missing_ok; /* a node need not have every source */
    bool sudo;
    double stall_s;    /* give a node up after this long without data; 0 as for a copy */
    double deadline_s; /* for each node; 0 for none */
    size_t fanout;     /* nodes at work at once; 0 for 32 */
    struct beo_fetch_target *targets;
    size_t target_count;

    /* Each may be NULL. */
    void (*on_target)(struct beo_fetch *job, struct beo_fetch_target *target); /* it has ended */
    void (*on_progress)(struct beo_fetch *job); /* a few times a second */
    void *context;

    /* Results, kept up to date. */
    uint64_t bytes_done;
    size_t ended;
    size_t failed;
};

/* Runs the loop until the end. Returns -1 if the sources would land on each other, and otherwise
 * 0, even if nodes failed: see job->failed. */
int beo_fetch_run(struct beo_fetch *job, struct beo_error *err);

#endif
