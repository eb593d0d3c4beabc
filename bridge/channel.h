/* channel.h - frames on one connection, between a rank and its gateway or between two gateways.
 *
 * Each end sends "beobrdg" with the version, and 32 random bytes. Both nonces and the job's key
 * give a key for each direction, and a first frame sealed with it proves that the other end has the
 * job's key. A frame is three little-endian words (kind << 24 | length, from, to) and a body. DATA
 * is sealed by one rank for another and passes as it is; the channel seals every other kind. */
#ifndef BEO_BRIDGE_CHANNEL_H
#define BEO_BRIDGE_CHANNEL_H

#include "common/buffer.h"
#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

#define BEO_BRIDGE_KEY_BYTES 32
#define BEO_BRIDGE_MAX_CLUSTERS 32
#define BEO_BRIDGE_MAX_RANKS 8192 /* in one cluster */
#define BEO_FRAME_MAX 65536       /* bytes of body */
#define BEO_SEAL_BYTES 16

/* A seat is a cluster and a rank within it. */
#define BEO_SEAT(cluster, rank) ((uint32_t)(cluster) << 24 | (uint32_t)(rank))
#define BEO_SEAT_CLUSTER(seat) ((int)((seat) >> 24))
#define BEO_SEAT_RANK(seat) ((int)((seat)&0xffffff))
#define BEO_GATEWAY_RANK 0xffffff
#define BEO_HUB_CLUSTER 0xff /* a gateway that only passes frames between the others */

enum beo_frame_kind {
    BEO_FRAME_DATA,
    BEO_FRAME_BEAT,  /* shows life; the first also says who sends it */
    BEO_FRAME_JOIN,  /* the dialler keeps this channel. From a rank: its cluster's size and model */
    BEO_FRAME_OFFER, /* between gateways: where the sender listens, as text */
    BEO_FRAME_HELLO, /* between gateways: the sender's cluster is complete; see world.h */
    BEO_FRAME_WORLD, /* to a rank: every cluster's HELLO, in order */
    BEO_FRAME_BYE,   /* the last frame of a job that went well */
    BEO_FRAME_ABORT, /* the cause, as text. A rank prints it if "to" is 1 */
};

struct beo_frame {
    enum beo_frame_kind kind;
    uint32_t from;
    uint32_t to;
    uint8_t *body;
    size_t length;
};

struct beo_channel_side {
    int fd;
    struct beo_buffer bytes;
    size_t used; /* of bytes: read out, or written */
    uint8_t key[BEO_BRIDGE_KEY_BYTES];
    uint64_t sealed;
    double active_at;
};

/* Others may read these fields. */
struct beo_channel {
    struct beo_channel_side in;
    struct beo_channel_side out;
    uint8_t nonce[32];
    uint32_t self;
    uint32_t peer; /* once proven */
    bool dialled;
    bool is_pipe;
    bool greeted;
    bool proven;
    bool bye_sent;
    bool bye_heard;
    struct beo_error why; /* after a call has returned -1 */
};

/* Takes over a socket, which may still be connecting. Send nothing until it is proven. */
struct beo_channel *beo_channel_open(int fd, const uint8_t *key, uint32_t self, bool dialled);
/* The same for descriptors that are private already, as SSH's are. It is proven at once, and its
 * other end may take any time to start. */
struct beo_channel *beo_channel_trust(int in, int out, uint32_t self, uint32_t peer);
/* Accepts NULL. */
void beo_channel_close(struct beo_channel *channel);

/* Queues a copy, unless BYE has been sent. */
void beo_channel_send(struct beo_channel *channel, const struct beo_frame *frame);
/* The same for a frame from this end to the other. body may be NULL. */
void beo_channel_say(struct beo_channel *channel, enum beo_frame_kind kind, const void *body,
                     size_t length);
/* Queues a DATA frame, and returns its body for the caller to fill at once. */
uint8_t *beo_channel_add_data(struct beo_channel *channel, uint32_t to, size_t length);
size_t beo_channel_queued(const struct beo_channel *channel);

/* These two do what they can without waiting. */
int beo_channel_write(struct beo_channel *channel);
int beo_channel_read(struct beo_channel *channel);
/* Returns 1 with a frame other than BEAT, which lasts until the next read, or 0 for none. */
int beo_channel_next(struct beo_channel *channel, struct beo_frame *frame);

/* Call a few times a second. Queues a BEAT if one is due, and fails after too long a silence. */
int beo_channel_tick(struct beo_channel *channel, double now, double patience_s);
/* Whether both ends have said BYE and all is written. */
bool beo_channel_finished(const struct beo_channel *channel);
/* One step of hanging up without destroying what is on its way. True when that is done. */
bool beo_channel_linger(struct beo_channel *channel);

void beo_put_word(uint8_t *at, uint32_t word);
uint32_t beo_get_word(const uint8_t *at);

#endif
