/* renames.h - keep each node's history with its id. STATE/rrd/names.json records the name under
 * which each id's files lie. */
#ifndef BEO_MONITOR_RENAMES_H
#define BEO_MONITOR_RENAMES_H

#include "monitor/roster.h"

/* Moves the files of nodes whose names changed. Files in the way are set aside, never lost. A new
 * id that takes an old name, as a reinstalled node does, carries on that name's history. Blocks,
 * and nothing may be writing the files. */
int beo_renames_apply(const char *state, const struct beo_roster *roster, struct beo_error *err);

#endif
