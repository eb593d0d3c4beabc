#include "monitor/combine.h"

double beo_total_value(const struct beo_total *total, enum beo_combine how)
{
    if (total->count == 0)
        return NAN;
    return how == BEO_COMBINE_MEAN ? total->value / total->count : total->value;
}

enum beo_combine beo_combine_for(const char *metric)
{
    int id = beo_metric_find(metric);
    return id < 0 ? BEO_COMBINE_MEAN : beo_metrics[id].combine;
}

void beo_snapshot_add_up(struct beo_snapshot *snapshot)
{
    struct beo_total totals[BEO_METRIC_COUNT] = {0};
    snapshot->up_count = snapshot->down_count = 0;
    for (size_t i = 0; i < snapshot->node_count; i++) {
        const struct beo_node_status *node = &snapshot->nodes[i];
        snapshot->down_count += node->state == BEO_STATE_DOWN;
        if (node->state != BEO_STATE_UP)
            continue;
        snapshot->up_count++;
        for (size_t id = 0; id < BEO_METRIC_COUNT; id++)
            beo_total_add(&totals[id], beo_metrics[id].combine, node->values[id]);
    }
    for (size_t id = 0; id < BEO_METRIC_COUNT; id++)
        snapshot->totals[id] = beo_total_value(&totals[id], beo_metrics[id].combine);
}

void beo_status_describe(struct beo_node_status *status, const struct beo_member *member)
{
    if (!member)
        return;
    status->sockets = (int)member->sockets;
    status->cores = (int)member->cores;
    status->threads = (int)member->threads;
    status->numa_nodes = (int)member->numa_nodes;
}
