#include "provision/ssh/blob.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <string.h>

struct beo_blob beo_blob_of(const struct beo_buffer *buffer)
{
    return (struct beo_blob){(const unsigned char *)beo_buffer_text(buffer), buffer->length};
}

struct beo_blob beo_blob_bytes(struct beo_blob *from, size_t length)
{
    if (!from->data || length > from->length)
        return *from = (struct beo_blob){0};
    struct beo_blob taken = {from->data, length};
    from->data += length;
    from->length -= length;
    return taken;
}

uint32_t beo_blob_number(struct beo_blob *from)
{
    uint32_t number = 0;
    struct beo_blob bytes = beo_blob_bytes(from, sizeof number);
    if (bytes.data)
        memcpy(&number, bytes.data, sizeof number);
    return ntohl(number);
}

struct beo_blob beo_blob_string(struct beo_blob *from)
{
    uint32_t length = beo_blob_number(from);
    return beo_blob_bytes(from, length);
}

bool beo_blob_is(struct beo_blob blob, const char *text)
{
    return beo_blob_equal(blob, (struct beo_blob){(const unsigned char *)text, strlen(text)});
}

bool beo_blob_equal(struct beo_blob a, struct beo_blob b)
{
    return a.data && b.data && a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

void beo_blob_add_number(struct beo_buffer *out, size_t number)
{
    uint32_t bytes = htonl((uint32_t)number);
    beo_buffer_add(out, &bytes, sizeof bytes);
}

void beo_blob_add_string(struct beo_buffer *out, const void *bytes, size_t length)
{
    beo_blob_add_number(out, length);
    beo_buffer_add(out, bytes, length);
}

void beo_blob_add_text(struct beo_buffer *out, const char *text)
{
    beo_blob_add_string(out, text, strlen(text));
}

char *beo_blob_to_base64(struct beo_blob blob)
{
    size_t size = sodium_base64_encoded_len(blob.length, sodium_base64_VARIANT_ORIGINAL);
    return sodium_bin2base64(beo_alloc(size, 1), size, blob.data, blob.length,
                             sodium_base64_VARIANT_ORIGINAL);
}

bool beo_blob_from_base64(const char *text, size_t length, struct beo_buffer *out)
{
    size_t decoded = 0;
    unsigned char *room = (unsigned char *)beo_buffer_reserve(out, length);
    bool valid = sodium_base642bin(room, length, text, length, " \r\n", &decoded, NULL,
                                   sodium_base64_VARIANT_ORIGINAL) == 0;
    beo_buffer_set_length(out, out->length + (valid ? decoded : 0));
    return valid;
}
