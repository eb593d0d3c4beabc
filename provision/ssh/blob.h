/* blob.h - SSH's binary strings (RFC 4251), in which keys and signatures are written. */
#ifndef BEO_PROVISION_SSH_BLOB_H
#define BEO_PROVISION_SSH_BLOB_H

#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* Bytes that belong to someone else. Reading past the end makes data NULL, for good. */
struct beo_blob {
    const unsigned char *data;
    size_t length;
};

struct beo_blob beo_blob_of(const struct beo_buffer *buffer);

/* Each takes from the front. */
struct beo_blob beo_blob_bytes(struct beo_blob *from, size_t length);
uint32_t beo_blob_number(struct beo_blob *from);
struct beo_blob beo_blob_string(struct beo_blob *from);

bool beo_blob_is(struct beo_blob blob, const char *text);
bool beo_blob_equal(struct beo_blob a, struct beo_blob b);

void beo_blob_add_number(struct beo_buffer *out, size_t number);
void beo_blob_add_string(struct beo_buffer *out, const void *bytes, size_t length);
void beo_blob_add_text(struct beo_buffer *out, const char *text);

/* The caller frees the result. */
char *beo_blob_to_base64(struct beo_blob blob);
/* Appends to out, skipping line ends. False if text is not base64. */
bool beo_blob_from_base64(const char *text, size_t length, struct beo_buffer *out);

#endif
