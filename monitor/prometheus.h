/* prometheus.h - the live table at /metrics, in Prometheus's text format. */
#ifndef BEO_MONITOR_PROMETHEUS_H
#define BEO_MONITOR_PROMETHEUS_H

#include "monitor/daemon.h"

struct beo_prometheus;

/* where is "PORT", which means loopback, or "ADDRESS:PORT". */
struct beo_prometheus *beo_prometheus_open(struct beo_daemon *daemon, const char *where,
                                           struct beo_error *err);
/* Accepts NULL. The memory goes as the loop runs out. */
void beo_prometheus_close(struct beo_prometheus *prometheus);
/* Accepts NULL. Call once a second, so that idle connections time out. */
void beo_prometheus_tick(struct beo_prometheus *prometheus);

#endif
