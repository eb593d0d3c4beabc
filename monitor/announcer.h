/* announcer.h - gather events for a moment, fold them across nodes, and write them to the event
 * log. Those that call for attention also go to the notifier. */
#ifndef BEO_MONITOR_ANNOUNCER_H
#define BEO_MONITOR_ANNOUNCER_H

#include "monitor/clock.h"
#include "monitor/notifier.h"

struct beo_announcer;

struct beo_news {
    const char *kind;
    const char *state;
    const char *node; /* NULL for the monitor itself */
    const char *message;
    const char *general; /* said instead if several nodes' messages differ; may be NULL */
    bool quiet;          /* for the log alone */
};

/* notifier may be NULL, and otherwise outlives it. */
struct beo_announcer *beo_announcer_create(const struct beo_places *places,
                                           struct beo_notifier *notifier);
/* Accepts NULL. Announces what is still waiting. */
void beo_announcer_destroy(struct beo_announcer *announcer);

/* Copies news. */
void beo_announce(struct beo_announcer *announcer, struct beo_news news, struct beo_moment now);

/* Call once a second. Returns true if nothing is left waiting. */
bool beo_announcer_tick(struct beo_announcer *announcer, struct beo_moment now);

#endif
