#include "common/varint.h"

#include "common/text.h"

#include <string.h>

void beo_varint_add(struct beo_buffer *out, uint64_t value)
{
    uint8_t bytes[BEO_VARINT_MAX];
    beo_buffer_add(out, bytes, (size_t)(beo_varint_write(bytes, value) - bytes));
}

void beo_varint_add_text(struct beo_buffer *out, const char *text)
{
    beo_varint_add(out, strlen(text));
    beo_buffer_puts(out, text);
}

uint64_t beo_varint_take(struct beo_bytes *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->bad = true;
    return 0;
}

void beo_varint_take_text(struct beo_bytes *in, char *text, size_t size)
{
    uint64_t length = beo_varint_take(in);
    if (length > (uint64_t)(in->end - in->at)) {
        in->bad = true;
        length = 0;
    }
    size_t kept = length < size ? (size_t)length : size - 1;
    memcpy(text, in->at, kept);
    text[kept] = '\0';
    beo_text_clean(text, false);
    in->at += length;
}
