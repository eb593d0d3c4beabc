#include "monitor/recent.h"

#include "monitor/client.h"

#include <string.h>

/* The newest part may be nearly empty, so the others cover the whole time between them. */
#define PART_SECONDS (BEO_RECENT_SECONDS / (BEO_RECENT_PARTS - 1))
#define JITTER_SECONDS 2

void beo_recent_add(struct beo_recent *recent, const struct beo_row *row)
{
    if (row->time < recent->last_time - JITTER_SECONDS)
        beo_recent_free(recent);
    else if (row->time <= recent->last_time)
        return;
    struct beo_rows *part = &recent->parts[recent->newest];
    if (part->count && row->time - part->first_time >= PART_SECONDS) {
        beo_rows_seal(part);
        recent->newest = (recent->newest + 1) % BEO_RECENT_PARTS;
        part = &recent->parts[recent->newest];
        beo_rows_free(part);
    }
    beo_rows_add(part, row);
    recent->last_time = row->time;
}

void beo_recent_read(const struct beo_recent *recent, const size_t *columns, size_t column_count,
                     int64_t to, size_t seconds, double *values)
{
    int64_t from = to - (int64_t)seconds;
    int64_t previous = INT64_MIN;
    for (size_t age = 1; age <= BEO_RECENT_PARTS; age++) {
        const struct beo_rows *part = &recent->parts[(recent->newest + age) % BEO_RECENT_PARTS];
        if (!part->count || part->last_time <= from)
            continue;
        struct beo_rows_reader reader;
        for (beo_rows_read(part, &reader); beo_rows_next(&reader) && previous < to;) {
            const struct beo_row *row = &reader.row;
            int64_t start = beo_row_start(row, previous);
            previous = row->time;
            for (int64_t time = start > from ? start : from; time < row->time && time < to; time++)
                for (size_t i = 0; i < column_count; i++)
                    if (columns[i] < row->width)
                        values[i * seconds + (size_t)(time - from)] =
                            beo_row_value(row, columns[i]);
        }
    }
}

void beo_recent_free(struct beo_recent *recent)
{
    for (size_t i = 0; i < BEO_RECENT_PARTS; i++)
        beo_rows_free(&recent->parts[i]);
    memset(recent, 0, sizeof *recent);
}
