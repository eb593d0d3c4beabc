/* rrdmake.h - make and reshape RRD files. Each is built under STATE/rrd/tmp, synced and renamed,
 * so that a crash leaves the old file or the new. All calls block; use them on one thread. */
#ifndef BEO_MONITOR_RRDMAKE_H
#define BEO_MONITOR_RRDMAKE_H

#include "monitor/rrdfile.h"

/* Makes the folders, and removes what a crash left half built. */
int beo_rrd_make_folders(const char *state, struct beo_error *err);

/* Makes or replaces path, ready for times after start. sources is NULL or a NULL-terminated list of
 * files whose history up to start is taken over; the first that knows a time wins. */
int beo_rrd_create(const char *state, const char *path, const struct beo_list *columns,
                   int64_t start, const char **sources, struct beo_error *err);

/* Keeps all history. */
int beo_rrd_add_columns(const char *state, const char *path, const struct beo_list *columns,
                        struct beo_error *err);

/* Renames path to PATH.WHY-TIME and returns that name for the caller to free, or NULL. */
char *beo_rrd_set_aside(const char *path, const char *why, struct beo_error *err);

/* Fills in err from librrd's last error. Returns -1. */
int beo_rrd_fail(struct beo_error *err, const char *action, const char *path);

#endif
