#include "bridge/world.h"

#include "bridge/channel.h"

#include <sodium.h>

#define RANDOM_WORDS 4

void beo_hello_add(struct beo_buffer *out, const struct beo_hello *hello)
{
    beo_varint_add(out, (uint64_t)hello->cluster_count);
    beo_varint_add(out, (uint64_t)hello->size);
    beo_varint_add(out, (uint64_t)hello->model);
    beo_varint_add_text(out, hello->name);
    for (int i = 0; i < RANDOM_WORDS; i++)
        beo_varint_add(out, randombytes_random());
}

static int take_number(struct beo_bytes *in, uint64_t most)
{
    uint64_t number = beo_varint_take(in);
    in->bad |= number < 1 || number > most;
    return in->bad ? 0 : (int)number;
}

void beo_hello_take(struct beo_bytes *in, struct beo_hello *hello)
{
    hello->cluster_count = take_number(in, BEO_BRIDGE_MAX_CLUSTERS);
    hello->size = take_number(in, BEO_BRIDGE_MAX_RANKS);
    hello->model = take_number(in, UINT16_MAX);
    beo_varint_take_text(in, hello->name, sizeof hello->name);
    for (int i = 0; i < RANDOM_WORDS; i++)
        beo_varint_take(in);
}
