/* wire_message.h - the plain text of messages; private to common/wire*.c. */
#ifndef BEO_COMMON_WIRE_MESSAGE_H
#define BEO_COMMON_WIRE_MESSAGE_H

#include "common/varint.h"
#include "common/wire.h"

/* What both ends remember from message to message. */
struct beo_wire_memory {
    struct beo_sample live;
    struct beo_sample backlog;
    /* At the monitor: its clock less the agent's. Delay on the way only ever adds to what is
     * seen, so the least of two windows is the best guess, and still follows a drift. */
    int64_t offsets[2];
    uint64_t window_start_ms;
};

/* now_ms is when the challenge was sent. */
struct beo_wire_memory *beo_wire_memory_create(uint64_t now_ms);

void beo_message_encode(struct beo_wire_memory *memory, const struct beo_message *message,
                        uint64_t now_ms, struct beo_buffer *out);
/* Reads what follows message->type. Check in->bad. */
void beo_message_decode(struct beo_wire_memory *memory, struct beo_message *message,
                        uint64_t now_ms, struct beo_bytes *in);

#endif
