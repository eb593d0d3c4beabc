/* alerts.h - decide when something is wrong with a node, and when it is right again.
 * No I/O, no clock. */
#ifndef BEO_MONITOR_ALERTS_H
#define BEO_MONITOR_ALERTS_H

#include "common/cluster.h"
#include "monitor/client.h"

enum beo_alert_kind {
    BEO_ALERT_DOWN,
    BEO_ALERT_MEMORY,
    BEO_ALERT_DISK,
    BEO_ALERT_HOT,
    BEO_ALERT_LINK_ERRORS,
    BEO_ALERT_SLOW_LINK,
    BEO_ALERT_COUNT
};

/* What a node is judged by. */
struct beo_evidence {
    const struct beo_node_status *status;
    const struct beo_monitor_settings *settings;
    const struct beo_watch *watch;
};

struct beo_alert_rule {
    const char *kind;
    const char *raised; /* said of several nodes at once */
    const char *cleared;
    int raise_after_s; /* how long it must be so */
    int clear_after_s;
    /* How far the node is past the limit: 0 or more is bad, and NaN is no news. */
    double (*excess)(const struct beo_evidence *evidence);
    double margin; /* it clears only this far below the limit, so that it does not flap */
    char *(*describe)(const struct beo_evidence *evidence); /* NULL if raised says it all */
};

extern const struct beo_alert_rule beo_alert_rules[BEO_ALERT_COUNT];

/* One node's episodes. Starts zeroed. */
struct beo_watch {
    unsigned active;                 /* a bit for each kind */
    int64_t since[BEO_ALERT_COUNT];  /* when an active one began, on the wall clock */
    int contrary_s[BEO_ALERT_COUNT]; /* for how long the evidence has said otherwise */
    size_t peer_group;
    double peer_speeds[2]; /* usual for its group: network, then RDMA */
};

/* Call once a second. Returns a bit for each kind that was raised or cleared. */
unsigned beo_watch_step(struct beo_watch *watch, const struct beo_node_status *status,
                        const struct beo_monitor_settings *settings, int64_t now);

/* The active alerts worth showing: of a node that is not up, nothing else is known. */
unsigned beo_watch_shown(const struct beo_watch *watch, enum beo_state state);

/* Sets each watch's peer_speeds, where watches[i] belongs to nodes[i], to the speed that at least
 * half of its group reaches. */
void beo_watch_compare_peers(struct beo_watch *const *watches, const struct beo_node_status *nodes,
                             size_t count);

/* "memory 97% full". The caller frees it. */
char *beo_alert_describe(enum beo_alert_kind kind, const struct beo_evidence *evidence);

#endif
