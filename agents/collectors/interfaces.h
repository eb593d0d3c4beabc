/* interfaces.h - a node's network interfaces, their counters, and which of them to add up. */
#ifndef BEO_AGENTS_COLLECTORS_INTERFACES_H
#define BEO_AGENTS_COLLECTORS_INTERFACES_H

#include "agents/source.h"

/* In the order of their fields in a sample. */
enum beo_net_counter {
    BEO_NET_RX_BYTES,
    BEO_NET_TX_BYTES,
    BEO_NET_RX_PACKETS,
    BEO_NET_TX_PACKETS,
    BEO_NET_ERRORS,
    BEO_NET_DROPS,
    BEO_NET_COUNTERS
};

struct beo_interface {
    char name[16];
    bool physical;
    bool repeats; /* loopback, or stacked on others whose bytes it repeats */
    bool counted; /* in the node's total */
    bool seen;
    struct beo_held index_file;
    uint64_t index;
    uint64_t now[BEO_NET_COUNTERS];
    uint64_t before[BEO_NET_COUNTERS]; /* unknown if the interface is new or was made anew */
};

/* A zeroed struct is empty. */
struct beo_interfaces {
    struct beo_interface *items;
    size_t count;
    bool counted_changed; /* in the last update */
    struct beo_held table;
    uint64_t survey_ms;
};

void beo_interfaces_update(struct beo_interfaces *interfaces, int root, uint64_t now_ms,
                           struct beo_buffer *text);
void beo_interfaces_free(struct beo_interfaces *interfaces);

/* In Mbit/s; unknown for a link that is down. Asks the driver, which may take a while. */
uint64_t beo_interface_speed(int root, const char *name);

#endif
