/* layout.h - a cluster as Slurm is to see it, and the files that say so. No I/O. */
#ifndef BEO_PROVISION_SLURM_LAYOUT_H
#define BEO_PROVISION_SLURM_LAYOUT_H

#include "common/cluster_queues.h"
#include "common/inventory.h"

/* Slurm's CPUs are physical cores, as beo's slots are. */
struct beo_shape {
    int sockets;
    int cores; /* in all */
    int threads_per_core;
    int64_t memory_mb; /* what jobs may have */
};

struct beo_shape beo_shape_of(const struct beo_node *node, const struct beo_member *member);

struct beo_layout {
    /* Set by the caller, and borrowed. */
    const struct beo_cluster *cluster;
    const struct beo_inventory *inventory;
    const char *name;     /* the cluster's */
    const char *base;     /* beo's folder on every machine */
    const char *mpi_kind; /* of the stack in use; may be NULL */

    struct beo_names nodes;   /* those in some queue */
    struct beo_names *queues; /* the nodes of cluster->queues[i] */
};

/* Fills in the queues with those of their nodes that are usable, and in the inventory. */
void beo_layout_fill(struct beo_layout *layout, const struct beo_names *usable);
void beo_layout_free(struct beo_layout *layout);

/* Whether a limit needs slurmdbd. */
bool beo_queues_need_database(const struct beo_cluster *cluster);

/* The caller frees all of these. */
char *beo_layout_name(const struct beo_layout *layout); /* as Slurm's database can take it */
char *beo_layout_conf(const struct beo_layout *layout);
char *beo_layout_topology(const struct beo_layout *layout); /* NULL if no node names a switch */
char *beo_layout_submit_filter(const struct beo_layout *layout);

/* ---- Nodes that are alike ---- */

struct beo_kind {
    struct beo_names nodes;
    const struct beo_member *sample;
    struct beo_shape shape; /* with the least memory of them */
};

/* Sorts those of the nodes that are in the inventory by platform, cores and memory. */
struct beo_kind *beo_kinds_of(const struct beo_cluster *cluster,
                              const struct beo_inventory *inventory, const struct beo_names *nodes,
                              size_t *count);
void beo_kinds_free(struct beo_kind *kinds, size_t count);
/* "n[1-4]: 8 cores, 15G". The caller frees it. */
char *beo_kind_describe(const struct beo_kind *kind);

/* Adds a line if the queue mixes unlike nodes, names some that the cluster lacks, or promises a
 * core more memory than all cores can have. */
void beo_queue_remarks(const struct beo_cluster *cluster, const struct beo_inventory *inventory,
                       const struct beo_queue *queue, struct beo_list *remarks);

#endif
