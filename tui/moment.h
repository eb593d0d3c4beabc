/* moment.h - times as people type them, and the spans that graphs zoom through. */
#ifndef BEO_TUI_MOMENT_H
#define BEO_TUI_MOMENT_H

#include "common/units.h"

#define BEO_SHORTEST_SPAN_S 60
#define BEO_LONGEST_SPAN_S (365L * 86400)

/* "03:12" (the last time that it was), "yesterday 23:40", "2031-05-17 03:12:45", "90m", "2h ago",
 * or epoch seconds. Times are local. "now" gives 0, and the future is an error. */
int beo_moment_parse(const char *text, int64_t now, int64_t *moment, struct beo_error *err);

/* The next longer span if direction is positive, else the next shorter. */
int64_t beo_span_step(int64_t span_s, int direction);
/* "5 min", "1 year". */
struct beo_shown beo_span_name(int64_t span_s);

#endif
