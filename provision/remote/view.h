/* view.h - what a remote cluster's nodes are doing: as its monitor says, else as its Slurm does,
 * else the head alone. A view has the form of `beo status --json`, with a "source" that is
 * "monitor", "slurm" or "host". */
#ifndef BEO_PROVISION_REMOTE_VIEW_H
#define BEO_PROVISION_REMOTE_VIEW_H

#include "provision/remote/remote.h"

#include <jansson.h>

struct beo_remote_watch {
    struct beo_remote *remote; /* surveyed */
    const char *cluster;       /* beo's name for it there; NULL for the default */
    bool follow;               /* otherwise there is one view */
    bool needs_nodes;          /* so there is none in place of the head alone */
    /* Borrows the view. Returns false to stop. */
    bool (*on_view)(void *context, json_t *view);
    void *context;
};

/* Blocks. */
int beo_remote_watch(const struct beo_remote_watch *watch, struct beo_error *err);

/* A frame of templates/remote/view.sh as a view, for the caller to release. No I/O. */
json_t *beo_remote_view(const char *frame, const char *hostname, int64_t now,
                        struct beo_error *err);

#endif
