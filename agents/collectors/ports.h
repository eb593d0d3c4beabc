/* ports.h - InfiniBand and other RDMA ports. Any read may wait for the adapter's firmware. */
#ifndef BEO_AGENTS_COLLECTORS_PORTS_H
#define BEO_AGENTS_COLLECTORS_PORTS_H

#include "agents/source.h"

struct beo_port {
    char device[64];
    unsigned number;
    char state[16]; /* "active", "down" and so on; "" if unknown */
    struct beo_word link_layer;
    uint64_t speed_mbit;
    const struct beo_port_layout *layout; /* where its traffic is counted; NULL if nowhere */
    struct beo_held files[2];
};

/* The caller frees them with beo_ports_free(). */
struct beo_port *beo_ports_find(int root, size_t *count);
void beo_ports_free(struct beo_port *ports, size_t count);

/* Reads state and speed again. */
void beo_port_refresh(struct beo_port *port, int root);
/* Received and sent. A counter that has stopped at its highest value is unknown. */
void beo_port_bytes(struct beo_port *port, int root, struct beo_buffer *text, uint64_t bytes[2]);
/* The sum of the error counters that it has; unknown if it has none or one has stopped. */
uint64_t beo_port_errors(const struct beo_port *port, int root);

#endif
