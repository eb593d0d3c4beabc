/* daemon.h - the running monitor: its parts, and what they share.
 *
 *   agents -> ingest -> roster -> saver -> store -> RRD files
 *                         |-> queries, prometheus
 *                         '-> watchman -> announcer -> notifier
 *
 * Everything runs on one libuv loop, but for the store and the webhook. */
#ifndef BEO_MONITOR_DAEMON_H
#define BEO_MONITOR_DAEMON_H

#include "monitor/announcer.h"
#include "monitor/roster.h"

struct beo_daemon {
    uv_loop_t *loop;
    const struct beo_places *places;
    struct beo_roster *roster;
    struct beo_announcer *announcer;
    struct beo_ingest *ingest;
    struct beo_saver *saver;
    struct beo_recent totals;

    /* For `beo monitor status`. */
    struct beo_moment started;
    struct {
        uint64_t samples;
        uint64_t rows_stored;
        uint64_t refused;
        uint64_t reloads;
        uint64_t flushes;
    } counts;
    char *reload_error; /* of the last reload, or NULL */
    char *write_error;  /* of some node's last write, or NULL */
    char *disk_trouble; /* these two are NULL when all is well */
    char *clock_trouble;
};

/* Runs until SIGTERM or SIGINT. Calls on_ready once it listens, and fails only before that. */
int beo_daemon_run(const struct beo_places *places, void (*on_ready)(void *context), void *context,
                   struct beo_error *err);

/* What is wrong with the monitor itself, or NULL. */
const char *beo_daemon_trouble(const struct beo_daemon *daemon);

/* Fills snapshot and nodes, which has room for all. */
void beo_daemon_snapshot(const struct beo_daemon *daemon, struct beo_moment now,
                         struct beo_node_status *nodes, struct beo_snapshot *snapshot);

#endif
