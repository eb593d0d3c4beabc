/* combine.h - putting a snapshot together, and several nodes' values as one. Unknown values are
 * left out. */
#ifndef BEO_MONITOR_COMBINE_H
#define BEO_MONITOR_COMBINE_H

#include "common/inventory.h"
#include "monitor/client.h"

#include <math.h>

/* Starts zeroed. */
struct beo_total {
    double value;
    double count;
};

static inline void beo_total_add(struct beo_total *total, enum beo_combine how, double value)
{
    if (isnan(value))
        return;
    if (how == BEO_COMBINE_SUM || how == BEO_COMBINE_MEAN)
        total->value += value;
    else if (total->count == 0 || (how == BEO_COMBINE_MAX) == (value > total->value))
        total->value = value;
    total->count++;
}

/* NaN if no value was known. */
double beo_total_value(const struct beo_total *total, enum beo_combine how);

/* How a metric of that name combines: a node's own metrics are averaged. */
enum beo_combine beo_combine_for(const char *metric);

/* Sets the sockets, cores, threads and NUMA nodes that the inventory has. member may be NULL. */
void beo_status_describe(struct beo_node_status *status, const struct beo_member *member);

/* Sets up_count, down_count and totals from the snapshot's nodes. */
void beo_snapshot_add_up(struct beo_snapshot *snapshot);

#endif
