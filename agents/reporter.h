/* reporter.h - what a running agent does on each tick and says to the monitor. The socket and the
 * clock are the caller's: now_ms is CLOCK_BOOTTIME, and what must be sent is appended to out. */
#ifndef BEO_AGENTS_REPORTER_H
#define BEO_AGENTS_REPORTER_H

#include "agents/sampler.h"
#include "common/agent.h"

struct beo_reporter;

/* config and sampler must outlive it. Until a monitor sets the tick, it follows wall_ms. */
struct beo_reporter *beo_reporter_create(const struct beo_agent_config *config,
                                         struct beo_sampler *sampler, uint64_t now_ms,
                                         uint64_t wall_ms);
/* Accepts NULL. */
void beo_reporter_destroy(struct beo_reporter *reporter);

/* When beo_reporter_tick() is next due. The first is due at once, and must precede a connection. */
uint64_t beo_reporter_next_tick(const struct beo_reporter *reporter);
void beo_reporter_tick(struct beo_reporter *reporter, uint64_t now_ms, struct beo_buffer *out);

void beo_reporter_connected(struct beo_reporter *reporter, struct beo_buffer *out);
void beo_reporter_disconnected(struct beo_reporter *reporter);
/* Whether the monitor has proved itself on this connection. */
bool beo_reporter_accepted(const struct beo_reporter *reporter);
/* On failure the connection must be closed. */
int beo_reporter_receive(struct beo_reporter *reporter, char *bytes, size_t length, uint64_t now_ms,
                         struct beo_buffer *out, struct beo_error *err);

#endif
