/* sinfo.h - Slurm's view of its nodes, from the lines of templates/remote/sinfo.sh. No I/O. */
#ifndef BEO_PROVISION_REMOTE_SINFO_H
#define BEO_PROVISION_REMOTE_SINFO_H

#include "common/names.h"

/* An unknown int is 0, and an unknown double NaN. */
struct beo_sinfo_node {
    struct beo_list partitions;
    char *state;  /* "idle", "mixed", "drained": without Slurm's marks */
    char *reason; /* NULL if there is none */
    bool up;
    bool takes_jobs;
    int sockets;
    int cores;
    int threads;
    double allocated_threads;
    double load;
    double mem_total_bytes;
};

struct beo_sinfo {
    struct beo_names names;
    struct beo_sinfo_node *nodes; /* nodes[i] is called names.items[i] */
};

/* Fills a zeroed struct. Lines of any other form, such as warnings, are skipped. */
void beo_sinfo_parse(const char *text, struct beo_sinfo *sinfo);
void beo_sinfo_free(struct beo_sinfo *sinfo);

#endif
