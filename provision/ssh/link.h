/* link.h - a non-blocking socket that always accepts what is written to it.
 * libssh2 fails or hangs if a packet is left half sent, so the remainder waits here instead. */
#ifndef BEO_PROVISION_SSH_LINK_H
#define BEO_PROVISION_SSH_LINK_H

#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/* Writers of bulk data stop while this much is queued. */
#define BEO_LINK_FULL (128u << 10)

struct beo_link {
    int fd;
    struct beo_buffer out; /* append to send */
    uint64_t received;     /* bytes so far */
    bool connecting;       /* set it to be woken, with it cleared, when connect() has ended */
    bool ended;            /* nothing more will arrive */
    int error;             /* why; 0 for an orderly end */

    uv_poll_t poll;
    int events;
    bool readable;
    bool reader_waits;
    bool owes_ack;
    void (*wake)(void *context);
    void *context;
};

/* Takes over fd. */
struct beo_link *beo_link_create(uv_loop_t *loop, int fd, void (*wake)(void *), void *context);
/* Accepts NULL. The memory goes when the loop next turns. */
void beo_link_destroy(struct beo_link *link);

/* Returns 0 if nothing has arrived, or the link has ended. */
size_t beo_link_read(struct beo_link *link, void *bytes, size_t length);
/* Sends what it can. */
void beo_link_flush(struct beo_link *link);
/* Flushes, and asks to be woken for the rest, and for input if a read has found none since the
 * last call. So input that nobody wants wakes nobody. */
void beo_link_wait(struct beo_link *link);

#endif
