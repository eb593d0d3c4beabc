/* cluster_queues.h - the `queues` of the cluster file. */
#ifndef BEO_COMMON_CLUSTER_QUEUES_H
#define BEO_COMMON_CLUSTER_QUEUES_H

#include "common/cluster.h"
#include "common/settings.h"

/* A limit of 0 is no limit. */
struct beo_queue {
    char *name;
    struct beo_list sets; /* `nodes`, as written */
    int max_jobs;         /* waiting and running together */
    int max_running;
    int max_minutes;
    int max_cores; /* of one job */
    int min_mem_per_core_mb;
};

/* For the cluster file's table of keys; the slot is the cluster, whose nodes must be read first. */
beo_setting_reader beo_setting_queues;
void beo_queues_free(struct beo_cluster *cluster);

/* NULL, with the nearest name in err, if there is none. */
const struct beo_queue *beo_queue_find(const struct beo_cluster *cluster, const char *name,
                                       struct beo_error *err);

/* Adds the queue's nodes, in file order, to an empty set. strangers, which may be NULL, gets the
 * names that it lists but the cluster lacks. */
void beo_queue_nodes(const struct beo_cluster *cluster, const struct beo_queue *queue,
                     struct beo_names *nodes, struct beo_names *strangers);

#endif
