/* Network traffic. Wraps and resets happen to one interface at a time, so they are settled here,
 * and the sample carries totals that only rise. */
#include "agents/collector.h"
#include "agents/collectors/interfaces.h"
#include "common/counter.h"

#include <string.h>

#define SMALLEST_PACKET_BYTES 64

struct network {
    struct beo_interfaces interfaces;
    uint64_t totals[BEO_NET_COUNTERS];
    uint64_t epoch;
    uint64_t read_ms;
};

/* Returns false, with every rise unknown, if the interface is new or was reset. */
static bool find_rises(const struct beo_interface *interface, uint64_t speed_mbit,
                       uint64_t elapsed_ms, uint64_t rises[BEO_NET_COUNTERS])
{
    /* 125 bytes a millisecond for each Mbit/s, and half as much again for late counters. */
    uint64_t most_bytes = speed_mbit == BEO_UNKNOWN ? 0 : speed_mbit * elapsed_ms * 188;
    bool reset = false;
    for (int i = 0; i < BEO_NET_COUNTERS; i++) {
        uint64_t limit = i <= BEO_NET_TX_BYTES ? most_bytes : most_bytes / SMALLEST_PACKET_BYTES;
        rises[i] = beo_counter_rise(interface->before[i], interface->now[i], limit);
        reset |= rises[i] == BEO_UNKNOWN && interface->now[i] != BEO_UNKNOWN;
    }
    if (reset)
        memset(rises, 0xff, BEO_NET_COUNTERS * sizeof *rises);
    return !reset;
}

static void add_totals(struct network *network, uint64_t elapsed_ms, uint64_t *raw)
{
    const struct beo_interfaces *interfaces = &network->interfaces;
    bool known[BEO_NET_COUNTERS] = {0};
    bool broken = interfaces->counted_changed;
    for (size_t i = 0; i < interfaces->count; i++) {
        const struct beo_interface *interface = &interfaces->items[i];
        uint64_t rises[BEO_NET_COUNTERS];
        if (!interface->counted)
            continue;
        broken |= !find_rises(interface, raw[BEO_RAW_NET_SPEED_MBIT], elapsed_ms, rises);
        for (int counter = 0; counter < BEO_NET_COUNTERS; counter++) {
            known[counter] |= interface->now[counter] != BEO_UNKNOWN;
            if (rises[counter] != BEO_UNKNOWN)
                network->totals[counter] += rises[counter];
        }
    }
    network->epoch += broken;
    raw[BEO_RAW_NET_EPOCH] = network->epoch;
    for (int counter = 0; counter < BEO_NET_COUNTERS; counter++)
        if (known[counter])
            raw[BEO_RAW_NET_RX_BYTES + counter] = network->totals[counter];
}

static void add_row(const struct beo_interface *interface, uint64_t elapsed_ms,
                    struct beo_reading *reading)
{
    uint64_t speed = beo_interface_speed(reading->root, interface->name);
    uint64_t rises[BEO_NET_COUNTERS];
    find_rises(interface, speed, elapsed_ms, rises);
    /* Loopback and tunnels work, and call their state "unknown". */
    struct beo_word state =
        beo_source_word(reading->root, "sys/class/net/%s/operstate", interface->name);
    const char *shown = strcmp(state.text, "unknown") == 0 ? "up" : state.text;
    double *row =
        beo_detail_add(reading->detail, BEO_DETAIL_INTERFACE, interface->name, shown)->values;
    row[0] = beo_counter_rate(rises[BEO_NET_RX_BYTES], elapsed_ms);
    row[1] = beo_counter_rate(rises[BEO_NET_TX_BYTES], elapsed_ms);
    row[2] = beo_counter_rate(rises[BEO_NET_ERRORS], elapsed_ms);
    row[3] = beo_counter_rate(rises[BEO_NET_DROPS], elapsed_ms);
    row[4] = beo_counter_value(speed);
    row[5] = interface->counted;
}

/* Those that count come first: a host of containers may have hundreds of others. */
static void add_rows(const struct beo_interfaces *interfaces, uint64_t elapsed_ms,
                     struct beo_reading *reading)
{
    enum {
        ROWS_MAX = 64
    };
    for (int counted = 1; counted >= 0; counted--)
        for (size_t i = 0; i < interfaces->count && reading->detail->count < ROWS_MAX; i++)
            if (interfaces->items[i].counted == counted)
                add_row(&interfaces->items[i], elapsed_ms, reading);
}

static void read_network(void *state, struct beo_reading *reading)
{
    struct network *network = state;
    uint64_t elapsed_ms = reading->now_ms - network->read_ms;
    network->read_ms = reading->now_ms;
    beo_interfaces_update(&network->interfaces, reading->root, reading->now_ms, reading->text);
    if (reading->detail)
        add_rows(&network->interfaces, elapsed_ms, reading);
    else
        add_totals(network, elapsed_ms, reading->sample->raw);
}

static void close_network(void *state)
{
    beo_interfaces_free(&((struct network *)state)->interfaces);
}

const struct beo_collector beo_collector_network = {"network", sizeof(struct network), read_network,
                                                    .close = close_network};

/* Link speed has a collector of its own, since a driver may be slow to answer. */
static void read_links(void *state, struct beo_reading *reading)
{
    struct network *network = state;
    const struct beo_interfaces *interfaces = &network->interfaces;
    if (beo_period_due(&network->read_ms, reading->now_ms, BEO_SURVEY_MS))
        beo_interfaces_update(&network->interfaces, reading->root, reading->now_ms, reading->text);
    uint64_t *fastest = &reading->sample->raw[BEO_RAW_NET_SPEED_MBIT];
    for (size_t i = 0; i < interfaces->count; i++) {
        if (!interfaces->items[i].counted)
            continue;
        uint64_t speed = beo_interface_speed(reading->root, interfaces->items[i].name);
        if (speed != BEO_UNKNOWN && (*fastest == BEO_UNKNOWN || speed > *fastest))
            *fastest = speed;
    }
}

const struct beo_collector beo_collector_links = {"links", sizeof(struct network), read_links,
                                                  .close = close_network};
