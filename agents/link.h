/* link.h - the agent's loop: tick, and keep a connection to the monitor. */
#ifndef BEO_AGENTS_LINK_H
#define BEO_AGENTS_LINK_H

#include "agents/reporter.h"

/* Each new kind of trouble is printed once on standard error. */
_Noreturn void beo_link_run(const struct beo_agent_config *config, struct beo_reporter *reporter);

#endif
