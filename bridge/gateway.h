/* gateway.h - the switch that joins one cluster's ranks to each other and to the other clusters.
 *
 * Every gateway but the hub has an uplink to the hub. Through it they tell each other where they
 * listen; two that can connect do so, and the rest keep using the hub. When every rank of every
 * cluster has joined, the ranks get the WORLD and may send. Any loss after that ends all. */
#ifndef BEO_BRIDGE_GATEWAY_H
#define BEO_BRIDGE_GATEWAY_H

#include "bridge/address.h"
#include "common/list.h"

#include <pthread.h>

#define BEO_BRIDGE_PATIENCE_S 5

struct beo_gateway {
    /* The caller sets these. The gateway closes the listener and the channels. */
    uint8_t key[BEO_BRIDGE_KEY_BYTES];
    int cluster;                  /* or BEO_HUB_CLUSTER */
    const struct beo_list *names; /* of every cluster */
    double patience_s;            /* the silence that counts as a loss */
    double wait_s;                /* for all to join; 0 for no limit */
    int listener;                 /* -1 for none */
    struct beo_door door;
    bool direct;                                           /* try to go round the hub */
    struct beo_channel *uplink;                            /* NULL on the hub */
    struct beo_channel *clusters[BEO_BRIDGE_MAX_CLUSTERS]; /* those that a hub has already */

    /* Results. */
    int result; /* 0, or -1 with why */
    struct beo_error why;
    _Atomic uint32_t joined; /* a bit for each cluster whose HELLO came by */
    uint64_t relayed;        /* bytes of DATA passed from one cluster to another */
    pthread_t thread;
};

/* Blocks until the job has ended, and returns the result. */
int beo_gateway_run(struct beo_gateway *gateway);
/* The same on a thread, for the caller to join. */
void beo_gateway_start(struct beo_gateway *gateway);

/* Starts a thread that takes none of the program's signals. Running out of threads aborts. */
pthread_t beo_bridge_thread(void *(*run)(void *), void *context);

/* What a rank needs to join, as the variable of this name holds it: "CLUSTER/PATIENCE/KEY/DOOR". */
#define BEO_TICKET_VARIABLE "BEO_BRIDGE_TICKET"
struct beo_ticket {
    int cluster;
    double patience_s;
    uint8_t key[BEO_BRIDGE_KEY_BYTES];
    struct beo_door door;
};

#define BEO_TICKET_SIZE 512
void beo_ticket_text(const struct beo_ticket *ticket, char text[BEO_TICKET_SIZE]);
int beo_ticket_parse(const char *text, struct beo_ticket *ticket);

#endif
