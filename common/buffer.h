/* buffer.h - growing bytes. A zeroed struct is an empty buffer. Needs libc only. */
#ifndef BEO_COMMON_BUFFER_H
#define BEO_COMMON_BUFFER_H

#include "common/alloc.h"

struct beo_buffer {
    char *data; /* NULL until something is added, then always followed by a NUL */
    size_t length;
    size_t capacity;
};

void beo_buffer_add(struct beo_buffer *buffer, const void *bytes, size_t length);
void beo_buffer_puts(struct beo_buffer *buffer, const char *text);
void beo_buffer_printf(struct beo_buffer *buffer, const char *format, ...) BEO_PRINTF(2, 3);

/* Returns room for length more bytes; beo_buffer_set_length() then counts those written. */
char *beo_buffer_reserve(struct beo_buffer *buffer, size_t length);
void beo_buffer_set_length(struct beo_buffer *buffer, size_t length);
/* Drops the first length bytes. */
void beo_buffer_consume(struct beo_buffer *buffer, size_t length);

/* The content as a string, never NULL. */
const char *beo_buffer_text(const struct beo_buffer *buffer);
/* Hands the string, never NULL, to the caller to free, and leaves the buffer empty. */
char *beo_buffer_take(struct beo_buffer *buffer);
/* Leaves the buffer empty and usable. */
void beo_buffer_free(struct beo_buffer *buffer);

#endif
