/* places.h - who is calling, and where a cluster's files and beo's own programs are. */
#ifndef BEO_COMMON_PLACES_H
#define BEO_COMMON_PLACES_H

#include "common/error.h"

#include <sys/types.h>

/* Every path is absolute, and none need exist. */
struct beo_places {
    char *cluster;   /* its name */
    char *config;    /* the cluster file */
    char *state;     /* inventory, keys, RRDs and logs; root's, if the cluster is root's */
    char *own_state; /* the same when this account owns the cluster, else a folder of its own */
    /* SUDO_USER under sudo, else this account */
    char *caller;
    char *caller_home;
    uid_t caller_uid;
    gid_t caller_gid;
};

/* cluster and config are the --cluster and --config flags, or NULL. Free places either way. */
int beo_places_find(struct beo_places *places, const char *cluster, const char *config,
                    struct beo_error *err);
void beo_places_free(struct beo_places *places);

/* A path from the folder that holds the running program: "beo-monitor". The caller frees it. */
char *beo_program_path(const char *relative);

/* The same for a program under libexec/beo, installed or in a build folder. */
char *beo_helper_path(const char *name);

#endif
