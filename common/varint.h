/* varint.h - numbers as LEB128 and short texts, written to a buffer and read back with bounds.
 * Needs libc only. */
#ifndef BEO_COMMON_VARINT_H
#define BEO_COMMON_VARINT_H

#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>

#define BEO_VARINT_MAX 10

/* Writes at most BEO_VARINT_MAX bytes and returns their end. */
static inline uint8_t *beo_varint_write(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Folds a two's complement difference so that small ones of either sign are small. */
static inline uint64_t beo_zigzag(uint64_t value)
{
    return (value << 1) ^ (0 - (value >> 63));
}

static inline uint64_t beo_unzigzag(uint64_t value)
{
    return (value >> 1) ^ (0 - (value & 1));
}

void beo_varint_add(struct beo_buffer *out, uint64_t value);
void beo_varint_add_text(struct beo_buffer *out, const char *text);

/* A read past the end, or of an overlong number, gives 0 and sets bad, which stays set. */
struct beo_bytes {
    const uint8_t *at;
    const uint8_t *end;
    bool bad;
};

uint64_t beo_varint_take(struct beo_bytes *in);
/* Cuts a text that does not fit in size, and replaces control characters and invalid UTF-8. */
void beo_varint_take_text(struct beo_bytes *in, char *text, size_t size);

#endif
