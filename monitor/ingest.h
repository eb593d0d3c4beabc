/* ingest.h - the monitor's end of the agents' connections. */
#ifndef BEO_MONITOR_INGEST_H
#define BEO_MONITOR_INGEST_H

#include "monitor/daemon.h"

struct beo_ingest *beo_ingest_create(struct beo_daemon *daemon);
/* Accepts NULL. Closes every connection; the memory goes as the loop runs out. */
void beo_ingest_close(struct beo_ingest *ingest);

/* Listens there instead, if that differs. After a failure it listens where it did. */
int beo_ingest_listen(struct beo_ingest *ingest, const char *address, int port,
                      struct beo_error *err);

/* Call once a second. With retime, every agent is told the time and the interval at once. */
void beo_ingest_tick(struct beo_ingest *ingest, struct beo_moment now, bool retime);
/* Asks more agents for their backlog, as far as the store keeps up. */
void beo_ingest_fetch(struct beo_ingest *ingest);

/* These do nothing for a node with no connection. */
void beo_ingest_confirm(struct beo_tracked *node);
void beo_ingest_watch(struct beo_tracked *node, struct beo_moment now);
void beo_ingest_drop(struct beo_tracked *node);

#endif
