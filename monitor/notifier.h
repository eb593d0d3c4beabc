/* notifier.h - pass events, in order, to the cluster file's alert command and webhook, without
 * holding up the loop. */
#ifndef BEO_MONITOR_NOTIFIER_H
#define BEO_MONITOR_NOTIFIER_H

#include "common/cluster.h"

#include <jansson.h>
#include <uv.h>

struct beo_notifier;

/* on_failure is called from the loop when an event could not be delivered. */
struct beo_notifier *beo_notifier_create(uv_loop_t *loop,
                                         void (*on_failure)(void *context, const char *why),
                                         void *context);
/* Copies the command and the webhook. */
void beo_notifier_configure(struct beo_notifier *notifier,
                            const struct beo_monitor_settings *settings);
/* Copies event, an object of strings and integers. */
void beo_notifier_send(struct beo_notifier *notifier, const json_t *event);
/* From now on nothing is retried or reported, and a failure drops what waits behind it. */
void beo_notifier_hurry(struct beo_notifier *notifier);
/* Accepts NULL. Call it once the loop has run out. */
void beo_notifier_destroy(struct beo_notifier *notifier);

#endif
