/* rows.h - timed rows of values, packed to about 60 bytes each. No I/O, no clock.
 *
 * Values are kept to a thousandth, and from 1,000 up as whole numbers, unless they are exact, as
 * those of a node's own metrics are. A row stores only the columns that changed, as differences, so
 * rows are read back in order. */
#ifndef BEO_MONITOR_ROWS_H
#define BEO_MONITOR_ROWS_H

#include "common/metrics.h"
#include "common/varint.h"

#include <stdbool.h>
#include <stdint.h>

#define BEO_ROW_MAX_WIDTH 64
#define BEO_CELL_UNKNOWN INT64_MIN
#define BEO_NUMBER_MAX_TEXT 24
/* The longest text of beo_row_format(), with its NUL. */
#define BEO_ROW_MAX_TEXT ((size_t)BEO_NUMBER_MAX_TEXT * (BEO_ROW_MAX_WIDTH + 1))

/* Holds for the span seconds that end at time. */
struct beo_row {
    int64_t time;
    int64_t span;
    size_t width;
    bool exact;
    int64_t cells[BEO_ROW_MAX_WIDTH]; /* thousandths, or if exact the bits of doubles */
};

/* A zeroed struct is empty. */
struct beo_rows {
    uint8_t *bytes;
    size_t length;
    size_t capacity;
    size_t count;
    struct beo_row *last; /* NULL when empty or sealed */
    int64_t first_time;
    int64_t last_time;
};

struct beo_rows_reader {
    struct beo_bytes bytes;
    size_t left;
    struct beo_row row;
};

/* A value as a row would keep it. */
double beo_number_round(double value, bool exact);
/* Writes that as text, with no NUL, or nothing if it is unknown. Returns the end. */
char *beo_number_put(char *out, double value, bool exact);

/* NaN, and anything too large to be real, becomes unknown. */
void beo_row_fill(struct beo_row *row, const double *values, size_t width, bool exact);
/* The same for the metric table, each to its own decimals. */
void beo_row_fill_metrics(struct beo_row *row, const double values[BEO_METRIC_COUNT]);
/* NaN for unknown, or for a column that the row lacks. */
double beo_row_value(const struct beo_row *row, size_t column);
/* When the row begins, after one that ended at previous: then, unless there is a true gap. */
int64_t beo_row_start(const struct beo_row *row, int64_t previous);
/* Writes "TIME:VALUE:...", as rrd_update takes it, and returns its length. */
size_t beo_row_format(const struct beo_row *row, char *text);

void beo_rows_add(struct beo_rows *rows, const struct beo_row *row);
/* Gives back spare memory. Nothing may be added afterwards. */
void beo_rows_seal(struct beo_rows *rows);
/* Leaves rows empty and usable. */
void beo_rows_free(struct beo_rows *rows);

void beo_rows_read(const struct beo_rows *rows, struct beo_rows_reader *reader);
/* Puts the next row in reader->row. False at the end. */
bool beo_rows_next(struct beo_rows_reader *reader);

#endif
