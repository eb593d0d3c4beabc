#include "common/wire_message.h"
#include "tests/fuzz/fuzz.h"

/* The messages of a stream, as they are once decrypted: each a type, a length and a body. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct beo_wire_memory *memory = beo_wire_memory_create(1000);
    for (size_t at = 0; at + 2 <= size && at + 2 + data[at + 1] <= size; at += 2U + data[at + 1]) {
        struct beo_message message = {.type = data[at] % 16};
        struct beo_bytes body = {.at = data + at + 2, .end = data + at + 2 + data[at + 1]};
        beo_message_decode(memory, &message, 2000 + at, &body);
    }
    free(memory);
    return 0;
}
