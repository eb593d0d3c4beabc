/* backlog.h - the samples that the monitor has not confirmed, kept as differences. No I/O. */
#ifndef BEO_AGENTS_BACKLOG_H
#define BEO_AGENTS_BACKLOG_H

#include "common/wire.h"

struct beo_backlog;

struct beo_backlog *beo_backlog_create(void);
/* Accepts NULL. */
void beo_backlog_destroy(struct beo_backlog *backlog);

/* Sequences must be consecutive. Samples older than BEO_BACKLOG_SECONDS may be dropped. */
void beo_backlog_add(struct beo_backlog *backlog, const struct beo_sample *sample);
/* Forgets those before sequence, which stays as the base for the next one's rates. */
void beo_backlog_confirm(struct beo_backlog *backlog, uint64_t sequence);

/* Fills in all but release. There must be a sample. */
void beo_backlog_describe(const struct beo_backlog *backlog, struct beo_greeting *greeting);
/* Calls visit for up to count samples, from first or else from the oldest. */
void beo_backlog_visit(const struct beo_backlog *backlog, uint64_t first, uint64_t count,
                       void (*visit)(const struct beo_sample *sample, void *context),
                       void *context);

#endif
