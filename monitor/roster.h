/* roster.h - the nodes that the monitor follows. */
#ifndef BEO_MONITOR_ROSTER_H
#define BEO_MONITOR_ROSTER_H

#include "common/cluster.h"
#include "common/inventory.h"
#include "monitor/tracked.h"

struct beo_roster {
    struct beo_cluster *cluster;
    struct beo_tracked **nodes; /* nodes[i] is cluster->nodes[i] */
    size_t count;
    struct beo_names ids;
    struct beo_tracked **by_id; /* beside ids */
    char *address;              /* to listen on */
    int port;
    uint8_t master_key[BEO_KEY_BYTES];
};

/* Reads the cluster file, the inventory and the key. Every node starts unknown. */
struct beo_roster *beo_roster_load(const struct beo_places *places, struct beo_moment now,
                                   struct beo_error *err);
/* Moves what old knows of each node that has the same id in roster. Those that remain in old, some
 * with a connection or unwritten rows, have left the cluster; the other places hold NULL. */
void beo_roster_take_over(struct beo_roster *roster, struct beo_roster *old);
/* Accepts NULL. No node may have a connection. */
void beo_roster_destroy(struct beo_roster *roster);

/* NULL if there is none. */
struct beo_tracked *beo_roster_find(const struct beo_roster *roster, const char *name);
struct beo_tracked *beo_roster_find_id(const struct beo_roster *roster, const char *id);

/* Gives every node time to report, after the monitor itself was held up. */
void beo_roster_excuse(struct beo_roster *roster, struct beo_moment now);

/* Fills snapshot's counts and totals, and nodes, which has room for all. Leaves its trouble. */
void beo_roster_snapshot(const struct beo_roster *roster, struct beo_moment now,
                         struct beo_node_status *nodes, struct beo_snapshot *snapshot);

enum beo_state beo_tracked_state(const struct beo_roster *roster, const struct beo_tracked *node,
                                 struct beo_moment now);

#endif
