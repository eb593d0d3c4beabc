/* queries.h - the monitor's Unix socket, which any account may use. */
#ifndef BEO_MONITOR_QUERIES_H
#define BEO_MONITOR_QUERIES_H

#include "monitor/daemon.h"

struct beo_queries;

/* Replaces any socket left behind, so only the holder of the pid file may call it. */
struct beo_queries *beo_queries_open(struct beo_daemon *daemon, struct beo_error *err);
/* Accepts NULL. The memory goes as the loop runs out. */
void beo_queries_close(struct beo_queries *queries);

#endif
