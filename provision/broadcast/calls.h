/* calls.h - gather arguments into as few shell commands as the kernel's limit allows. */
#ifndef BEO_PROVISION_BROADCAST_CALLS_H
#define BEO_PROVISION_BROADCAST_CALLS_H

#include "common/buffer.h"
#include "common/names.h"

/* Starts zeroed. */
struct beo_calls {
    struct beo_names commands;
    struct beo_call *calls;
    size_t count;
};

/* Returns the text to which the caller appends one more quoted argument of command. */
struct beo_buffer *beo_calls_add(struct beo_calls *calls, const char *command);
/* Appends the commands, in the order first added, each ending in "; ". Leaves calls empty. */
void beo_calls_flush(struct beo_calls *calls, struct beo_buffer *out);

#endif
