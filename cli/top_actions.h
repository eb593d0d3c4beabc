/* top_actions.h - what the dashboard asks to have done. See struct beo_top; context is the
 * struct beo_cli. */
#ifndef BEO_CLI_TOP_ACTIONS_H
#define BEO_CLI_TOP_ACTIONS_H

#include "cli/cli.h"
#include "tui/dashboard.h"

int beo_top_open_shell(void *context, const char *node, struct beo_error *err);
int beo_top_write_machinefile(void *context, const struct beo_dashboard *dashboard,
                              const char *path, bool replace, struct beo_error *outcome);

#endif
