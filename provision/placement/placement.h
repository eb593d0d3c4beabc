/* placement.h - decide which node runs each rank: a snapshot in, a hostfile out. No I/O. */
#ifndef BEO_PROVISION_PLACEMENT_PLACEMENT_H
#define BEO_PROVISION_PLACEMENT_PLACEMENT_H

#include "common/cluster.h"
#include "provision/placement/hostfile.h"

/* One node at one moment. Strings are borrowed. An unknown int is 0, an unknown double NaN. */
struct beo_offer {
    const char *name;
    const char *unavailable; /* why it can run nothing ("down"), or NULL */
    const char *switch_name;
    size_t position; /* in the cluster file, which gives its place in a mesh */
    int sockets;
    int cores;
    int threads;
    int numa_nodes;
    int slots;    /* the cluster file's limit */
    double speed; /* of one slot, relative to other nodes'; anything but a positive number is 1 */
    bool only_when_idle;
    double busy_threads;
    double mem_free_bytes;
    double users; /* logged in */
};

struct beo_site {
    struct beo_offer *offers; /* in the order that ranks follow when nothing speaks against it */
    size_t offer_count;
    const struct beo_topology *topology; /* NULL: the switch names alone */
    size_t position_count;               /* nodes in the cluster file */
};

enum beo_slot_unit {
    BEO_SLOT_CORE,
    BEO_SLOT_THREAD,
    BEO_SLOT_SOCKET,
    BEO_SLOT_NUMA,
};

#define BEO_GRID_DIMS 3

/* The ranks of a job as MPI_Cart_create() numbers them: the last axis varies fastest. */
struct beo_grid {
    int size[BEO_GRID_DIMS]; /* all 0 for no grid; otherwise an unused axis is 1 */
    bool periodic;
    int max_visits; /* how many separate runs of ranks a node may get; 0 for any number */
};

/* A zeroed struct asks for every core. */
struct beo_wish {
    int64_t ranks; /* 0: as many as fit. A grid overrides it */
    enum beo_slot_unit unit;
    int per_node; /* in place of the slots that unit gives */
    int threads_per_rank;
    uint64_t mem_per_rank;
    bool idle;
    bool weighted;
    bool round_robin;
    bool oversubscribe;   /* more ranks than slots is no error; memory and idle still limit */
    bool ignore_topology; /* when choosing and ordering; hops are still counted */
    struct beo_grid grid;
};

/* Network links crossed between neighbours of the grid; two ranks on one node are 0 apart. */
struct beo_hops {
    double mean;
    int worst;
};

struct beo_placement {
    struct beo_hostfile file;
    size_t ranks;
    size_t switches; /* spanned; nodes that name none count as one */
    bool crowded;    /* some node gets more threads than it has cores for */
    bool shared;     /* some node is busy with other work, or only partly ours */
    /* With a grid: this placement's, and those of filling the same offers in their order. */
    struct beo_hops hops;
    struct beo_hops plain_hops;
    struct beo_names reasons;  /* for leaving nodes out */
    struct beo_list *left_out; /* the nodes of reasons.items[i] */
};

/* Fills a zeroed placement, which the caller frees either way. Too few slots is an error that
 * says how many there are; reasons and left_out are valid then too. */
int beo_place(const struct beo_site *site, const struct beo_wish *wish,
              struct beo_placement *placement, struct beo_error *err);
void beo_placement_free(struct beo_placement *placement);

/* "8", "4x4" or "2x4x4". Leaves periodic alone. */
int beo_grid_parse(const char *text, struct beo_grid *grid, struct beo_error *err);
/* 0 for no grid. */
size_t beo_grid_ranks(const struct beo_grid *grid);

#endif
