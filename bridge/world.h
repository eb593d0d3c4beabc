/* world.h - what each cluster tells the others about itself. No I/O. */
#ifndef BEO_BRIDGE_WORLD_H
#define BEO_BRIDGE_WORLD_H

#include "common/varint.h"

/* How a machine stores numbers. */
#define BEO_MODEL_BIG_ENDIAN 0x100
#define BEO_MODEL \
    ((int)sizeof(long) | (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? BEO_MODEL_BIG_ENDIAN : 0))

#define BEO_CLUSTER_NAME_SIZE 64

struct beo_hello {
    int cluster_count;
    int size;
    int model;
    char name[BEO_CLUSTER_NAME_SIZE];
};

/* Also adds random bytes, so that no two runs share the key that is derived from their HELLOs. */
void beo_hello_add(struct beo_buffer *out, const struct beo_hello *hello);
/* Sets in->bad if it is malformed. */
void beo_hello_take(struct beo_bytes *in, struct beo_hello *hello);

#endif
