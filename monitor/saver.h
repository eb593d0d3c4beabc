/* saver.h - hand each node's rows to the store once a minute, off the loop, and confirm them. */
#ifndef BEO_MONITOR_SAVER_H
#define BEO_MONITOR_SAVER_H

#include "monitor/daemon.h"

/* on_idle is called from the loop after each batch, before the next starts. */
struct beo_saver *beo_saver_create(struct beo_daemon *daemon, void (*on_idle)(void *context),
                                   void *context);
/* Accepts NULL. It must not be busy. */
void beo_saver_destroy(struct beo_saver *saver);

/* Whether a batch is being written. Until it is done the roster must stay as it is. */
bool beo_saver_busy(const struct beo_saver *saver);
/* Whether so much is waiting that no more backlog should be fetched. */
bool beo_saver_swamped(const struct beo_saver *saver);

/* Call once a second. */
void beo_saver_tick(struct beo_saver *saver, struct beo_moment now);
/* Starts a batch if it is not busy and rows are due. */
void beo_saver_write(struct beo_saver *saver);
/* Makes all rows due, and counts a flush once each has been tried. */
void beo_saver_flush(struct beo_saver *saver);
/* Blocks until every row of these nodes, among which may be NULLs, has been tried. It must not be
 * busy. */
void beo_saver_drain(struct beo_saver *saver, struct beo_tracked **nodes, size_t count);

#endif
