/* broadcast.h - copy files and trees to many nodes, over their SSH sessions and their relays.
 *
 *     const char *sources[] = {"solver", "inputs", NULL};
 *     struct beo_broadcast_target targets[] = {{.session = a}, {.session = b}};
 *     struct beo_broadcast job = {.sources = sources, .destination = "jobs/7/",
 *                                 .targets = targets, .target_count = 2};
 *     if (beo_broadcast_run(&job, &err) < 0)
 *         ... a source cannot be read; no node was touched ...
 *     else if (!targets[0].ok)
 *         puts(targets[0].why.text);
 *
 * A node gets only the files that it lacks. They are checked, then put in place by rename.
 * docs/copy.md has the rules for destinations, modes and owners. */
#ifndef BEO_PROVISION_BROADCAST_BROADCAST_H
#define BEO_PROVISION_BROADCAST_BROADCAST_H

#include "provision/ssh/ssh.h"

#define BEO_BROADCAST_STALL_S 30.0

struct beo_broadcast_target {
    struct beo_ssh_session *session; /* need not be open yet */
    const char *home;    /* the folder there that holds beo-agent; NULL if none is known */
    const char *address; /* numeric, where other nodes reach it; NULL: where SSH does */
    void *context;       /* the caller's */

    /* Results. */
    bool ok;
    struct beo_error why; /* unless ok: the cause, without the node's name */
    size_t changed;       /* files, links and folders that were written or had to be adjusted */
    uint64_t bytes;       /* file content that it lacked */
    bool relayed;         /* it was part of a chain of relays */
};

/* Starts zeroed. It, and all that it points to, stay as they are until on_done. */
struct beo_broadcast {
    /* NULL-terminated. "DIR/." stands for what DIR holds. A source that is a symbolic link is
     * followed; links inside a tree are copied as links. */
    const char *const *sources;
    /* Absolute, or from the login's home. With a final '/', a folder to copy into, which is made
     * if need be. So "/opt/site/." to "/opt/site/" gives a tree the same path everywhere. */
    const char *destination;
    bool sudo;
    double stall_s;    /* give a node up after this long without progress; 0 for the default */
    double deadline_s; /* for each node; 0 for none */
    size_t fanout;     /* nodes at work at once; 0 for 64, or all if they may form a chain */
    struct beo_broadcast_target *targets; /* relays are chained in this order */
    size_t target_count;

    /* Each may be NULL. They come from the loop, never from inside beo_broadcast_start(). */
    void (*on_target)(struct beo_broadcast *job, struct beo_broadcast_target *target); /* ended */
    void (*on_note)(struct beo_broadcast *job, struct beo_broadcast_target *target,
                    const char *text);              /* it is being routed round */
    void (*on_progress)(struct beo_broadcast *job); /* a few times a second */
    void (*on_done)(struct beo_broadcast *job);     /* once, last; may free job */
    void *context;

    /* Results, kept up to date. Bytes are summed over the nodes. */
    uint64_t bytes_done;
    uint64_t bytes_total; /* grows as nodes say what they lack */
    size_t ended;
    size_t failed;
    size_t skipped; /* sockets, pipes and devices inside the sources, which are not copied */
    bool over;      /* private */
};

/* Lists the sources, which blocks, and starts. Returns -1, with no callback to come, if one cannot
 * be read or there is no target. Jobs may overlap: give nodes that need other files a job of their
 * own. To stop a node, close its session. */
int beo_broadcast_start(struct beo_broadcast *job, struct beo_error *err);

/* The same, without on_done: runs the loop until the end. Returns 0 even if nodes failed. */
int beo_broadcast_run(struct beo_broadcast *job, struct beo_error *err);

#endif
