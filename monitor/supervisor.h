/* supervisor.h - run the monitor once per cluster, in the foreground or as a daemon. */
#ifndef BEO_MONITOR_SUPERVISOR_H
#define BEO_MONITOR_SUPERVISOR_H

#include "common/places.h"

/* Returns when the monitor is told to stop. */
int beo_monitor_run(const struct beo_places *places, struct beo_error *err);

/* Returns once the monitor listens, or at once if one runs already. It runs on below a detached
 * process that starts it again whenever it dies. */
int beo_monitor_detach(const struct beo_places *places, struct beo_error *err);

#endif
