#include "agents/collectors/interfaces.h"

#include "agents/collector.h"
#include "common/counter.h"

#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>

#define FOLDER "sys/class/net"
#define INDEX_FILES_MAX 64 /* kept open: a host of containers must not use up the descriptors */
#define COLUMNS 12         /* of proc/net/dev, up to the last that is used */

uint64_t beo_interface_speed(int root, const char *name)
{
    /* Drivers that do not know say -1, 0, or -1 cut to 16 or 32 bits. */
    uint64_t speed = beo_source_number(root, FOLDER "/%s/speed", name);
    return speed == 0 || speed == UINT16_MAX || speed >= UINT32_MAX ? BEO_UNKNOWN : speed;
}

static void classify(struct beo_interface *interface, int root)
{
    const char *name = interface->name;
    struct beo_list lower = beo_source_list(root, "lower_", FOLDER "/%s", name);
    interface->physical = beo_source_physical(root, FOLDER, name);
    interface->repeats = lower.count > 0 || strcmp(name, "lo") == 0 ||
                         beo_source_number(root, FOLDER "/%s/type", name) == ARPHRD_LOOPBACK ||
                         beo_source_exists(root, FOLDER "/%s/bridge", name) ||
                         beo_source_exists(root, FOLDER "/%s/bonding", name);
    beo_list_free(&lower);
}

static void forget_counters(uint64_t counters[BEO_NET_COUNTERS])
{
    for (int i = 0; i < BEO_NET_COUNTERS; i++)
        counters[i] = BEO_UNKNOWN;
}

/* The search starts at *next, since the order seldom changes. */
static struct beo_interface *find_or_add(struct beo_interfaces *interfaces, int root,
                                         const char *name, size_t *next)
{
    for (size_t tried = 0; tried < interfaces->count; tried++, ++*next) {
        if (*next >= interfaces->count)
            *next = 0;
        if (strcmp(interfaces->items[*next].name, name) == 0)
            return &interfaces->items[(*next)++];
    }
    struct beo_interface *interface = BEO_APPEND(interfaces->items, interfaces->count);
    snprintf(interface->name, sizeof interface->name, "%s", name);
    interface->index = BEO_UNKNOWN;
    forget_counters(interface->now);
    classify(interface, root);
    return interface;
}

static void record(struct beo_interface *interface, const uint64_t columns[COLUMNS])
{
    memcpy(interface->before, interface->now, sizeof interface->before);
    interface->now[BEO_NET_RX_BYTES] = columns[0];
    interface->now[BEO_NET_TX_BYTES] = columns[8];
    interface->now[BEO_NET_RX_PACKETS] = columns[1];
    interface->now[BEO_NET_TX_PACKETS] = columns[9];
    interface->now[BEO_NET_ERRORS] = beo_counter_add(columns[2], columns[10]);
    interface->now[BEO_NET_DROPS] = beo_counter_add(columns[3], columns[11]);
    interface->seen = true;
}

static void scan_table(struct beo_interfaces *interfaces, int root, const char *text)
{
    size_t next = 0;
    for (const char *line = text; line; line = beo_scan_next_line(line)) {
        while (*line == ' ')
            line++;
        const char *colon = memrchr(line, ':', (size_t)(strchrnul(line, '\n') - line));
        char name[sizeof interfaces->items->name] = {0};
        if (!colon || (size_t)(colon - line) >= sizeof name)
            continue;
        memcpy(name, line, (size_t)(colon - line));
        const char *at = colon + 1;
        uint64_t columns[COLUMNS];
        for (int column = 0; column < COLUMNS; column++)
            columns[column] = beo_scan_number(&at);
        record(find_or_add(interfaces, root, name, &next), columns);
    }
}

/* For a root with no proc/net/dev, as under the mount option subset=pid. */
static void scan_sysfs(struct beo_interfaces *interfaces, int root)
{
    static const char *const files[COLUMNS] = {"rx_bytes",   "rx_packets",     "rx_errors",
                                               "rx_dropped", [8] = "tx_bytes", "tx_packets",
                                               "tx_errors",  "tx_dropped"};
    struct beo_list names = beo_source_list(root, "", FOLDER);
    size_t next = 0;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (strlen(name) >= sizeof interfaces->items->name || strcmp(name, "bonding_masters") == 0)
            continue;
        uint64_t columns[COLUMNS] = {0};
        for (int column = 0; column < COLUMNS; column++)
            if (files[column])
                columns[column] =
                    beo_source_number(root, FOLDER "/%s/statistics/%s", name, files[column]);
        record(find_or_add(interfaces, root, name, &next), columns);
    }
    beo_list_free(&names);
}

static void drop_unseen(struct beo_interfaces *interfaces)
{
    size_t kept = 0;
    for (size_t i = 0; i < interfaces->count; i++) {
        struct beo_interface *interface = &interfaces->items[i];
        if (interface->seen) {
            interface->seen = false;
            if (kept != i)
                interfaces->items[kept] = *interface;
            kept++;
        } else {
            interfaces->counted_changed |= interface->counted;
            beo_held_close(&interface->index_file);
        }
    }
    interfaces->count = kept;
}

/* A reloaded driver makes a new interface of the old name, whose counts may already be higher. */
static void check_index(struct beo_interface *interface, int root, struct beo_buffer *text)
{
    char path[sizeof FOLDER + sizeof interface->name + sizeof "/ifindex"] = "";
    if (!interface->index_file.open || !interface->index_file.generated)
        snprintf(path, sizeof path, FOLDER "/%s/ifindex", interface->name);
    uint64_t index = beo_scan_field(beo_held_read(&interface->index_file, root, path, text), "");
    if (index != interface->index)
        forget_counters(interface->before);
    interface->index = index;
}

void beo_interfaces_update(struct beo_interfaces *interfaces, int root, uint64_t now_ms,
                           struct beo_buffer *text)
{
    bool survey =
        interfaces->count > 0 && beo_period_due(&interfaces->survey_ms, now_ms, BEO_SURVEY_MS);
    interfaces->counted_changed = false;
    if (beo_held_read(&interfaces->table, root, "proc/net/dev", text))
        scan_table(interfaces, root, text->data);
    else
        scan_sysfs(interfaces, root);
    drop_unseen(interfaces);

    bool any_physical = false;
    for (size_t i = 0; i < interfaces->count; i++) {
        struct beo_interface *interface = &interfaces->items[i];
        if (survey && (interface->physical || interface->counted))
            classify(interface, root);
        any_physical |= interface->physical && !interface->repeats;
    }
    for (size_t i = 0; i < interfaces->count; i++) {
        struct beo_interface *interface = &interfaces->items[i];
        bool counted = !interface->repeats && (interface->physical || !any_physical);
        interfaces->counted_changed |= counted != interface->counted;
        interface->counted = counted;
        if (counted && memcmp(interface->before, interface->now, sizeof interface->now) != 0)
            check_index(interface, root, text);
        if (i >= INDEX_FILES_MAX)
            beo_held_close(&interface->index_file);
    }
}

void beo_interfaces_free(struct beo_interfaces *interfaces)
{
    drop_unseen(interfaces);
    beo_held_close(&interfaces->table);
    free(interfaces->items);
    *interfaces = (struct beo_interfaces){0};
}
