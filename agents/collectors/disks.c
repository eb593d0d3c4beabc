/* Traffic of whole physical disks. Partitions and the devices stacked on them repeat it. */
#include "agents/collector.h"
#include "common/counter.h"

#include <stdio.h>
#include <string.h>

/* For the wrap of a 32-bit kernel's counters: 4 GB/s. */
#define MOST_SECTORS_PER_MS 8000

/* The columns of proc/diskstats that follow the name. */
enum column {
    READS = 0,
    SECTORS_READ = 2,
    WRITES = 4,
    SECTORS_WRITTEN = 6,
    BUSY_MS = 9,
    COLUMNS
};

struct disk {
    char name[40];
    uint64_t columns[COLUMNS];
};

struct disks {
    struct disk *items;
    size_t count;
    struct beo_held table;
    uint64_t survey_ms;
    uint64_t read_ms;
};

static void survey(struct disks *disks, int root)
{
    struct disk *items = NULL;
    size_t count = 0;
    struct beo_list names = beo_source_list(root, "", "sys/block");
    for (size_t i = 0; i < names.count; i++) {
        if (!beo_source_physical(root, "sys/block", names.items[i]))
            continue;
        struct disk *disk = BEO_APPEND(items, count);
        memset(disk->columns, 0xff, sizeof disk->columns);
        snprintf(disk->name, sizeof disk->name, "%s", names.items[i]);
        /* sysfs spells cciss/c0d0 as cciss!c0d0. */
        for (char *mark; (mark = strchr(disk->name, '!'));)
            *mark = '/';
        for (size_t old = 0; old < disks->count; old++)
            if (strcmp(disks->items[old].name, disk->name) == 0)
                *disk = disks->items[old];
    }
    beo_list_free(&names);
    free(disks->items);
    disks->items = items;
    disks->count = count;
}

/* Returns false if the table has no line for this disk. */
static bool read_disk(struct disk *disk, const char *table, uint64_t elapsed_ms,
                      uint64_t rises[COLUMNS])
{
    char key[sizeof disk->name + 2];
    snprintf(key, sizeof key, " %s ", disk->name);
    const char *at = strstr(table, key);
    bool listed = at != NULL;
    at = listed ? at + strlen(key) : "";
    for (int column = 0; column < COLUMNS; column++) {
        uint64_t now = beo_scan_number(&at);
        rises[column] =
            beo_counter_rise(disk->columns[column], now, elapsed_ms * MOST_SECTORS_PER_MS);
        disk->columns[column] = now;
    }
    if (rises[READS] == BEO_UNKNOWN || rises[WRITES] == BEO_UNKNOWN)
        rises[SECTORS_READ] = rises[SECTORS_WRITTEN] = rises[BUSY_MS] = BEO_UNKNOWN;
    return listed;
}

static void add_row(const char *name, const uint64_t rises[COLUMNS], uint64_t elapsed_ms,
                    struct beo_detail *detail)
{
    double *row = beo_detail_add(detail, BEO_DETAIL_DISK, name, "")->values;
    row[0] = beo_counter_rate(rises[SECTORS_READ], elapsed_ms) * BEO_SECTOR_BYTES;
    row[1] = beo_counter_rate(rises[SECTORS_WRITTEN], elapsed_ms) * BEO_SECTOR_BYTES;
    double busy = beo_counter_rate(rises[BUSY_MS], elapsed_ms) / 10;
    row[2] = busy > 100 ? 100 : busy;
}

static void read_disks(void *state, struct beo_reading *reading)
{
    struct disks *disks = state;
    if (beo_period_due(&disks->survey_ms, reading->now_ms, BEO_SURVEY_MS))
        survey(disks, reading->root);
    const char *table =
        beo_held_read(&disks->table, reading->root, "proc/diskstats", reading->text);
    if (!table)
        return;
    uint64_t elapsed_ms = reading->now_ms - disks->read_ms;
    disks->read_ms = reading->now_ms;
    uint64_t *raw = reading->sample->raw;
    uint64_t read = 0;
    uint64_t written = 0;
    for (size_t i = 0; i < disks->count; i++) {
        uint64_t rises[COLUMNS];
        if (!read_disk(&disks->items[i], table, elapsed_ms, rises))
            continue;
        raw[BEO_RAW_DISK_MS] = elapsed_ms;
        raw[BEO_RAW_DISK_READ_SECTORS] = read = beo_counter_add(read, rises[SECTORS_READ]);
        raw[BEO_RAW_DISK_WRITE_SECTORS] = written =
            beo_counter_add(written, rises[SECTORS_WRITTEN]);
        if (reading->detail)
            add_row(disks->items[i].name, rises, elapsed_ms, reading->detail);
    }
}

static void close_disks(void *state)
{
    struct disks *disks = state;
    beo_held_close(&disks->table);
    free(disks->items);
}

const struct beo_collector beo_collector_disks = {"disks", sizeof(struct disks), read_disks,
                                                  .close = close_disks};
