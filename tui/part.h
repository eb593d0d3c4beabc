/* part.h - the data behind a screen comes in parts, each fetched by itself, so that a slow one
 * (a year of history) never holds up a quick one (this second's figures). */
#ifndef BEO_TUI_PART_H
#define BEO_TUI_PART_H

#include "common/cluster.h"
#include "common/detail.h"
#include "common/slurm.h"
#include "monitor/client.h"
#include "tui/chart.h"

/* What is wanted of a part depends only on the parts before it. */
enum beo_part_id {
    BEO_PART_CLUSTER, /* cluster: for groups and switches */
    BEO_PART_NODES,   /* snapshot, and the active alerts in events */
    BEO_PART_TOTALS,  /* curves of the whole cluster */
    BEO_PART_TRENDS,  /* curves of the table's visible rows */
    BEO_PART_HISTORY, /* curves of one node */
    BEO_PART_DETAIL,  /* detail of one node */
    BEO_PART_EVENTS,  /* events */
    BEO_PART_JOBS,    /* slurm */
    BEO_PART_COUNT
};

struct beo_want {
    int64_t at;             /* a moment in the past, or 0 for the present */
    int64_t span_s;         /* how far back from it curves reach */
    struct beo_names nodes; /* empty for the whole cluster */
    uint64_t metrics;       /* a BEO_METRIC_BIT() for each curve of a node */
    int64_t version;        /* changes when the same want should be fetched again */
};

#define BEO_METRIC_BIT(metric) ((uint64_t)1 << (metric))
_Static_assert(BEO_METRIC_COUNT <= 64, "a want holds a bit for each metric");

struct beo_curves {
    int64_t last_time;
    int64_t step_s;
    size_t point_count;
    double *values[BEO_METRIC_COUNT]; /* point_count for each node of the want; NULL if not asked */
};

/* Starts zeroed, which is a part that has not arrived. */
struct beo_part {
    struct beo_want want; /* that it answers */
    bool arrived;
    bool failed; /* then it holds no data */
    struct beo_error err;

    struct beo_cluster *cluster;
    struct beo_snapshot snapshot;
    struct beo_events events;
    struct beo_curves curves;
    struct beo_slurm slurm;
    struct beo_detail detail;
    json_t *own_metrics; /* with detail: {"n1": {"gpu_load": 0.9}} */
};

/* Where parts come from: the monitor at places, unless there is a source. That fills the part's
 * data or its err, and may be called from any thread. */
struct beo_origin {
    const struct beo_places *places;
    int (*source)(void *context, struct beo_part *part, enum beo_part_id id);
    void *context;
};

/* Replaces the data of part with the answer to its want. Blocks, and touches nothing but its
 * arguments, so it may run on any thread. */
void beo_part_fetch(struct beo_part *part, enum beo_part_id id, struct beo_client *client,
                    const struct beo_origin *origin);
void beo_part_free(struct beo_part *part);

/* node is NULL for the cluster's totals. The curve is empty unless the part holds it for the
 * moment at. Its top is left for the caller. */
struct beo_curve beo_part_curve(const struct beo_part *part, int64_t at, const char *node,
                                enum beo_metric_id metric);

bool beo_want_equal(const struct beo_want *a, const struct beo_want *b);

#endif
