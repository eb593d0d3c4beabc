/* queues.h - where other commands meet Slurm. Calls that return an exit status have said what
 * failed. */
#ifndef BEO_CLI_QUEUES_H
#define BEO_CLI_QUEUES_H

#include "cli/converge.h"
#include "cli/runner.h"

// clang-format off
#define BEO_QUEUE_OPTIONS \
    {"queue", 0, "NAME", "submit it to this queue, as a job for beo jobs"}, \
    {"wait", 0, NULL, "with --queue: stay, and show its output"}
// clang-format on

/* ---- run and machinefile ---- */

/* Whether --queue leaves the job to beo jobs. */
bool beo_queues_detaches(const struct beo_cli *cli);
/* With --queue: fails if the queue would refuse the job, and with --wait waits for its nodes, so
 * that all that follows is within an allocation. Returns an exit status. */
int beo_queues_submit(struct beo_runner *job);

/* Keeps the nodes that are in the queue that --queue names, and in the caller's allocation, which
 * it fills in if there is one on this cluster. */
int beo_queues_narrow(const struct beo_cli *cli, struct beo_names *nodes,
                      struct beo_allocation *allocation, struct beo_error *err);
/* Offers only the allocation's cores; outside one, --idle gets none that a job holds. Returns an
 * exit status. */
int beo_queues_limit(struct beo_offers *offers, const struct beo_wish *wish);

/* ---- remove ---- */

/* Waits until no job runs on the nodes. Refuses to leave a queue without nodes. Returns an exit
 * status. */
int beo_queues_release(struct beo_converge *converge, const struct beo_names *nodes);

#endif
