/* feeds.h - the dashboard's data for a remote cluster, or for several clusters together.
 *
 * Each cluster has a `beo status --follow`, read on one thread and started again when it ends.
 * With several, a node is called CLUSTER/NODE, and a cluster that gives no nodes is one row. */
#ifndef BEO_CLI_FEEDS_H
#define BEO_CLI_FEEDS_H

#include "cli/cli.h"
#include "tui/part.h"

struct beo_feeds;

/* Only a single cluster may ask for a password, and only the first time. */
struct beo_feeds *beo_feeds_start(const struct beo_cli *cli, const struct beo_names *clusters,
                                  bool several);
/* Blocks until each cluster has answered or failed. Fails if a single one has failed. */
int beo_feeds_wait(struct beo_feeds *feeds, struct beo_error *err);
/* The latest views as one, in the form of `beo status --json`. Never blocks for long, and suits any
 * thread. The caller releases it. */
json_t *beo_feeds_view(struct beo_feeds *feeds, struct beo_error *err);
/* Accepts NULL. */
void beo_feeds_stop(struct beo_feeds *feeds);

/* ---- feeds_parts.c ---- */

struct beo_feed_parts;

struct beo_feed_parts *beo_feed_parts_create(struct beo_feeds *feeds);
/* The source of a beo_origin, whose context is such an object. */
int beo_feed_parts_fetch(void *context, struct beo_part *part, enum beo_part_id id);
/* Accepts NULL. */
void beo_feed_parts_destroy(struct beo_feed_parts *parts);

#endif
