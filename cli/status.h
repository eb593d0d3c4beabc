/* status.h - what `beo status` gathers, and how it is shown. */
#ifndef BEO_CLI_STATUS_H
#define BEO_CLI_STATUS_H

#include "cli/cli.h"
#include "monitor/client.h"

struct beo_status {
    const struct beo_cli *cli;
    bool follow;
    struct beo_names chosen;
    struct beo_names metrics; /* for JSON; all if empty */

    const char *source; /* "monitor", "slurm" or "host" */
    struct beo_snapshot snapshot;
    struct beo_node_status *nodes; /* beside chosen */
    struct beo_events alerts;
    json_t *own; /* by node, what else is known: its own metrics, or Slurm's "note" */
    int status;
};

/* As a table or as JSON, which is one line when following. */
void beo_status_print(const struct beo_status *report);
/* Names the nodes that are not up, and returns the exit status. */
int beo_status_conclude(const struct beo_status *report);

#endif
