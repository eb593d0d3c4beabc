/* recent.h - the last two minutes of a series of rows, in memory. No I/O, no clock. */
#ifndef BEO_MONITOR_RECENT_H
#define BEO_MONITOR_RECENT_H

#include "monitor/rows.h"

#define BEO_RECENT_PARTS 5

/* Starts zeroed. */
struct beo_recent {
    struct beo_rows parts[BEO_RECENT_PARTS];
    size_t newest;
    int64_t last_time; /* 0 if empty */
};

/* A row that is not later than the last is skipped; one far earlier starts the series again. */
void beo_recent_add(struct beo_recent *recent, const struct beo_row *row);

/* Sets values[i * seconds + s] to column columns[i], for each of the seconds that end at to.
 * Columns that rows lack, and seconds that no row covers, are left as they are. */
void beo_recent_read(const struct beo_recent *recent, const size_t *columns, size_t column_count,
                     int64_t to, size_t seconds, double *values);

/* Leaves it empty and usable. */
void beo_recent_free(struct beo_recent *recent);

#endif
