/* history.h - more about history, for the commands that print it. */
#ifndef BEO_MONITOR_HISTORY_H
#define BEO_MONITOR_HISTORY_H

#include "monitor/client.h"

/* Sets first_time, step_s and point_count for the seconds (from, to], which must not be empty,
 * from the finest archive that reaches back that far. points is as in beo_history_query. */
void beo_history_plan(struct beo_history *history, int64_t from, int64_t to, int64_t now,
                      size_t points, size_t node_count);

/* Adds the names of the own metrics that these nodes have stored or report now. */
void beo_history_own_metrics(struct beo_client *client, const struct beo_names *nodes,
                             struct beo_names *metrics);

/* The latest second for which every node that is up has had time to report. */
int64_t beo_history_present(void);

#endif
