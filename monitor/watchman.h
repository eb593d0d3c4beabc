/* watchman.h - judge every node each second, announce what changes, and keep the open episodes in
 * STATE/alerts.json so that a restart repeats none. */
#ifndef BEO_MONITOR_WATCHMAN_H
#define BEO_MONITOR_WATCHMAN_H

#include "monitor/daemon.h"

/* snapshot is the roster's, at now. Returns true if an episode began or ended. */
bool beo_watchman_look(struct beo_daemon *daemon, const struct beo_snapshot *snapshot,
                       struct beo_moment now);

/* The active alerts as a list of events, which the caller releases. */
json_t *beo_watchman_alerts(const struct beo_daemon *daemon, struct beo_moment now);

/* A missing or bad file means no open episodes. */
void beo_watchman_load(struct beo_daemon *daemon);
int beo_watchman_save(const struct beo_daemon *daemon, struct beo_error *err);

#endif
