#include "common/buffer.h"

#include <stdio.h>
#include <string.h>

char *beo_buffer_reserve(struct beo_buffer *buffer, size_t length)
{
    size_t needed = buffer->length + length + 1;
    if (needed > buffer->capacity) {
        buffer->capacity = needed > buffer->capacity * 2 ? needed : buffer->capacity * 2;
        buffer->data = beo_resize(buffer->data, buffer->capacity, 1);
        buffer->data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

void beo_buffer_set_length(struct beo_buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

void beo_buffer_add(struct beo_buffer *buffer, const void *bytes, size_t length)
{
    char *room = beo_buffer_reserve(buffer, length);
    if (length)
        memcpy(room, bytes, length);
    beo_buffer_set_length(buffer, buffer->length + length);
}

void beo_buffer_puts(struct beo_buffer *buffer, const char *text)
{
    beo_buffer_add(buffer, text, strlen(text));
}

void beo_buffer_printf(struct beo_buffer *buffer, const char *format, ...)
{
    size_t length = 64;
    size_t room;
    do {
        char *end = beo_buffer_reserve(buffer, length);
        room = buffer->capacity - buffer->length;
        va_list args;
        va_start(args, format);
        int printed = vsnprintf(end, room, format, args);
        va_end(args);
        length = printed < 0 ? 0 : (size_t)printed;
    } while (length >= room);
    beo_buffer_set_length(buffer, buffer->length + length);
}

void beo_buffer_consume(struct beo_buffer *buffer, size_t length)
{
    if (length == 0)
        return;
    memmove(buffer->data, buffer->data + length, buffer->length - length);
    beo_buffer_set_length(buffer, buffer->length - length);
}

const char *beo_buffer_text(const struct beo_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *beo_buffer_take(struct beo_buffer *buffer)
{
    char *text = buffer->data ? buffer->data : beo_strdup("");
    *buffer = (struct beo_buffer){0};
    return text;
}

void beo_buffer_free(struct beo_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct beo_buffer){0};
}
