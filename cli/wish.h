/* wish.h - the flags that say where ranks should go, which machinefile and run share. */
#ifndef BEO_CLI_WISH_H
#define BEO_CLI_WISH_H

#include "cli/cli.h"
#include "provision/placement/placement.h"

// clang-format off
#define BEO_WISH_OPTIONS \
    {"ranks", 'n', "N", "this many ranks, on the fewest and least loaded nodes"}, \
    {"idle", 0, NULL, "take only cores that are free now"}, \
    {"mem-per-rank", 0, "SIZE", "take only as many slots as have this much memory free"}, \
    {"slots", 0, "UNIT", "a slot for each of a node's cores (default), threads, sockets or numa"}, \
    {"per-node", 0, "N", "this many ranks on each node"}, \
    {"threads-per-rank", 0, "N", "leave each rank cores for this many threads"}, \
    {"order", 0, "ORDER", "block (default) fills node after node; round-robin deals ranks out"}, \
    {"weighted", 0, NULL, "share ranks in proportion to the nodes' speed"}, \
    {"grid", 0, "AxBxC", "ranks form this grid: keep its neighbours close"}, \
    {"periodic", 0, NULL, "the grid wraps round at its edges"}, \
    {"ignore-topology", 0, NULL, "keep nodes and ranks in the order given"}, \
    {"offline", 0, NULL, "trust the cluster file and stored facts; ask no node how it is"}
// clang-format on

/* Fills a zeroed wish. A failure is bad usage. */
int beo_wish_read(const struct beo_cli *cli, struct beo_wish *wish, struct beo_error *err);
/* Checks that the ranks, once all are counted, suit the grid. */
int beo_wish_check_ranks(const struct beo_wish *wish, struct beo_error *err);

/* Say on stderr which nodes were left out and why; and what the grid's hops are, if it has one. */
void beo_say_left_out(const struct beo_placement *placement);
void beo_say_hops(const struct beo_wish *wish, const struct beo_placement *placement);

#endif
