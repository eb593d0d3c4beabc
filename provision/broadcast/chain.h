/* chain.h - steer relays so that each gets a parcel, whatever happens to the others.
 * It gives the orders of common/relay.h and reads the reports, and has no I/O or clock of its own.
 *
 * Each relay pulls from the nearest sound one before it. The head feeds the first, and any that
 * has stalled or cannot reach its neighbour. */
#ifndef BEO_PROVISION_BROADCAST_CHAIN_H
#define BEO_PROVISION_BROADCAST_CHAIN_H

#include "provision/broadcast/parcel.h"

struct beo_chain;
struct beo_hop;

/* node is what beo_chain_add() was given. None of these may call the chain. */
struct beo_chain_calls {
    /* Returns whether the node will take more now. If not, call beo_hop_feed() when it will. */
    bool (*send)(void *node, const void *bytes, size_t length);
    void (*note)(void *node, const char *text);
    /* Stop the node, and then call beo_hop_drop(). */
    void (*fail)(void *node, const char *why);
};

/* A node is routed round after a fraction of stall_s, and given up after all of it. */
struct beo_chain *beo_chain_create(const struct beo_parcel *parcel,
                                   const struct beo_chain_calls *calls, double stall_s);
/* Frees the hops too. Accepts NULL. */
void beo_chain_destroy(struct beo_chain *chain);

/* Appends a node whose relay is being started. address is numeric, and stays the caller's. */
struct beo_hop *beo_chain_add(struct beo_chain *chain, void *node, const char *address);
/* Call a few times a second. */
void beo_chain_tick(struct beo_chain *chain, double elapsed_s);

/* Takes a line from the relay. Returns false if it is no report. */
bool beo_hop_report(struct beo_hop *hop, const char *line);
void beo_hop_feed(struct beo_hop *hop);
/* The node has gone. */
void beo_hop_drop(struct beo_hop *hop);
/* The share of the parcel that it has written, from 0 to 1. */
double beo_hop_progress(const struct beo_hop *hop);

#endif
