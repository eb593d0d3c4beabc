/* Memory, swap and huge pages from proc/meminfo, and the size of the ZFS cache. */
#include "agents/collector.h"
#include "common/counter.h"

#define ARC_PATH "proc/spl/kstat/zfs/arcstats"

struct memory {
    struct beo_held meminfo;
    struct beo_held arc;
    uint64_t survey_ms;
};

enum field {
    TOTAL,
    FREE,
    AVAILABLE,
    BUFFERS,
    CACHED,
    SWAP_TOTAL,
    SWAP_FREE,
    SHMEM,
    RECLAIMABLE,
    HUGE_PAGES,
    HUGE_FREE,
    HUGE_SIZE,
    HUGE_ALL_SIZES,
    FIELD_COUNT
};

/* In the kernel's order, so that one pass finds them all. */
static const char keys[FIELD_COUNT][20] = {
    "MemTotal:",       "MemFree:",      "MemAvailable:", "Buffers:",      "Cached:",
    "SwapTotal:",      "SwapFree:",     "Shmem:",        "SReclaimable:", "HugePages_Total:",
    "HugePages_Free:", "Hugepagesize:", "Hugetlb:",
};

static void scan_fields(const char *text, uint64_t fields[FIELD_COUNT])
{
    const char *from = text;
    for (int field = 0; field < FIELD_COUNT; field++) {
        const char *at = beo_scan_after(from, keys[field]);
        if (!at)
            at = beo_scan_after(text, keys[field]);
        fields[field] = at ? beo_scan_number(&at) : BEO_UNKNOWN;
        from = at ? at : from;
    }
}

static uint64_t or_zero(uint64_t value)
{
    return value == BEO_UNKNOWN ? 0 : value;
}

static uint64_t less(uint64_t a, uint64_t b)
{
    if (a == BEO_UNKNOWN || b == BEO_UNKNOWN)
        return BEO_UNKNOWN;
    return a > b ? a - b : 0;
}

static uint64_t times(uint64_t a, uint64_t b)
{
    return a == BEO_UNKNOWN || b == BEO_UNKNOWN ? BEO_UNKNOWN : a * b;
}

/* Lines are "name type value". */
static uint64_t arc_field(const char *text, const char *key)
{
    const char *at = beo_scan_after(text, key);
    return at && beo_scan_number(&at) != BEO_UNKNOWN ? beo_scan_number(&at) : BEO_UNKNOWN;
}

static uint64_t shrinkable_arc(struct memory *memory, struct beo_reading *reading)
{
    if (!beo_period_due(&memory->survey_ms, reading->now_ms, BEO_SURVEY_MS) && !memory->arc.open)
        return BEO_UNKNOWN;
    const char *text = beo_held_read(&memory->arc, reading->root, ARC_PATH, reading->text);
    return less(arc_field(text, "size "), arc_field(text, "c_min "));
}

static void read_memory(void *state, struct beo_reading *reading)
{
    struct memory *memory = state;
    uint64_t kb[FIELD_COUNT];
    scan_fields(beo_held_read(&memory->meminfo, reading->root, "proc/meminfo", reading->text), kb);
    uint64_t cache =
        less(beo_counter_add(kb[CACHED], or_zero(kb[BUFFERS]) + or_zero(kb[RECLAIMABLE])),
             or_zero(kb[SHMEM]));
    uint64_t available = or_zero(kb[AVAILABLE]) ? kb[AVAILABLE] : beo_counter_add(kb[FREE], cache);

    uint64_t *raw = reading->sample->raw;
    raw[BEO_RAW_MEM_TOTAL_KB] = kb[TOTAL];
    raw[BEO_RAW_MEM_USED_KB] = less(kb[TOTAL], available);
    raw[BEO_RAW_MEM_CACHE_KB] = cache;
    raw[BEO_RAW_ARC_BYTES] = shrinkable_arc(memory, reading);
    raw[BEO_RAW_SWAP_TOTAL_KB] = kb[SWAP_TOTAL];
    raw[BEO_RAW_SWAP_USED_KB] = less(kb[SWAP_TOTAL], kb[SWAP_FREE]);
    raw[BEO_RAW_HUGE_TOTAL_KB] = kb[HUGE_ALL_SIZES] != BEO_UNKNOWN
                                     ? kb[HUGE_ALL_SIZES]
                                     : times(kb[HUGE_PAGES], kb[HUGE_SIZE]);
    raw[BEO_RAW_HUGE_FREE_KB] = times(kb[HUGE_FREE], kb[HUGE_SIZE]);
}

static void close_memory(void *state)
{
    struct memory *memory = state;
    beo_held_close(&memory->meminfo);
    beo_held_close(&memory->arc);
}

const struct beo_collector beo_collector_memory = {"memory", sizeof(struct memory), read_memory,
                                                   .close = close_memory};
