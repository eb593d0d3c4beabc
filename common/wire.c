/* The handshake and the encrypted frames. Each end adds a random number to the session's keys, so a
 * recorded stream fits no other session; frames are numbered, so none can be dropped or repeated.
 */
#include "common/wire.h"

#include "common/wire_message.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

#define MAGIC "beoA"
#define LENGTH_BYTES 2
#define TAG_BYTES crypto_aead_chacha20poly1305_ietf_ABYTES
#define GREETING_MAX 512

struct challenge {
    uint8_t version;
    uint8_t random[16];
};

struct hello {
    char magic[4];
    uint8_t version;
    uint8_t id[(BEO_ID_SIZE - 1) / 2];
    uint8_t random[16];
};

enum stage {
    AWAIT_HELLO,
    AWAIT_ACCEPT,
    AWAIT_CHALLENGE,
    AWAIT_GREETING,
    OPEN
};

enum direction {
    UP,
    DOWN
};

struct beo_wire {
    enum stage stage;
    enum direction sends;
    struct {
        struct hello hello;
        struct challenge challenge;
    } opening;
    uint8_t keys[2][BEO_KEY_BYTES]; /* by direction; until CHALLENGE, [UP] is the node's key */
    uint64_t frames[2];
    uint64_t challenge_ms;
    struct beo_buffer partial;
    bool partial_used;
    struct beo_wire_memory *memory;
};

static struct beo_wire *create(enum stage stage, enum direction sends)
{
    if (sodium_init() < 0)
        abort();
    struct beo_wire *wire = beo_alloc(1, sizeof *wire);
    wire->stage = stage;
    wire->sends = sends;
    return wire;
}

struct beo_wire *beo_wire_dial(const char *id, const uint8_t key[BEO_KEY_BYTES],
                               struct beo_buffer *out)
{
    struct beo_wire *wire = create(AWAIT_CHALLENGE, UP);
    struct hello *hello = &wire->opening.hello;
    memcpy(hello->magic, MAGIC, sizeof hello->magic);
    hello->version = BEO_WIRE_VERSION;
    sodium_hex2bin(hello->id, sizeof hello->id, id, strlen(id), NULL, NULL, NULL);
    randombytes_buf(hello->random, sizeof hello->random);
    memcpy(wire->keys[UP], key, BEO_KEY_BYTES);
    beo_buffer_add(out, hello, sizeof *hello);
    return wire;
}

struct beo_wire *beo_wire_answer(void)
{
    return create(AWAIT_HELLO, DOWN);
}

void beo_wire_destroy(struct beo_wire *wire)
{
    if (!wire)
        return;
    sodium_memzero(wire->keys, sizeof wire->keys);
    beo_buffer_free(&wire->partial);
    free(wire->memory);
    free(wire);
}

static void derive_keys(struct beo_wire *wire, const uint8_t key[BEO_KEY_BYTES])
{
    uint8_t keys[sizeof wire->keys];
    crypto_generichash(keys, sizeof keys, (const uint8_t *)&wire->opening, sizeof wire->opening,
                       key, BEO_KEY_BYTES);
    memcpy(wire->keys, keys, sizeof keys);
    sodium_memzero(keys, sizeof keys);
}

void beo_wire_accept(struct beo_wire *wire, const uint8_t key[BEO_KEY_BYTES], uint64_t now_ms,
                     struct beo_buffer *out)
{
    struct challenge *challenge = &wire->opening.challenge;
    challenge->version = BEO_WIRE_VERSION;
    randombytes_buf(challenge->random, sizeof challenge->random);
    derive_keys(wire, key);
    beo_buffer_add(out, challenge, sizeof *challenge);
    wire->challenge_ms = now_ms;
    wire->stage = AWAIT_GREETING;
}

struct nonce {
    uint8_t bytes[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];
};

static struct nonce next_nonce(struct beo_wire *wire, enum direction direction)
{
    struct nonce nonce = {{0}};
    uint64_t number = htole64(wire->frames[direction]);
    wire->frames[direction]++;
    memcpy(nonce.bytes, &number, sizeof number);
    return nonce;
}

void beo_wire_put(struct beo_wire *wire, const struct beo_message *message, uint64_t now_ms,
                  struct beo_buffer *out)
{
    size_t start = out->length;
    beo_buffer_add(out, "\0", LENGTH_BYTES);
    beo_message_encode(wire->memory, message, now_ms, out);
    size_t plain = out->length - start - LENGTH_BYTES;
    beo_buffer_reserve(out, TAG_BYTES);
    uint8_t *frame = (uint8_t *)out->data + start;
    frame[0] = (uint8_t)(plain + TAG_BYTES);
    frame[1] = (uint8_t)((plain + TAG_BYTES) >> 8);
    struct nonce nonce = next_nonce(wire, wire->sends);
    crypto_aead_chacha20poly1305_ietf_encrypt(frame + LENGTH_BYTES, NULL, frame + LENGTH_BYTES,
                                              plain, NULL, 0, NULL, nonce.bytes,
                                              wire->keys[wire->sends]);
    beo_buffer_set_length(out, out->length + TAG_BYTES);
}

/* How long the unit that starts with these bytes is, as far as they tell. 0 if it is wrong. */
static size_t unit_size(const struct beo_wire *wire, const char *bytes, size_t length)
{
    if (wire->stage == AWAIT_HELLO) {
        size_t known = length < strlen(MAGIC) ? length : strlen(MAGIC);
        return memcmp(bytes, MAGIC, known) == 0 ? sizeof(struct hello) : 0;
    }
    if (wire->stage == AWAIT_CHALLENGE)
        return sizeof(struct challenge);
    if (wire->stage == AWAIT_ACCEPT)
        return 0;
    if (length < LENGTH_BYTES)
        return LENGTH_BYTES;
    size_t sealed = (uint8_t)bytes[0] | (size_t)(uint8_t)bytes[1] << 8;
    if (sealed <= TAG_BYTES || (wire->stage == AWAIT_GREETING && sealed > GREETING_MAX))
        return 0;
    return LENGTH_BYTES + sealed;
}

/* Finds the next whole unit, in the caller's bytes if it can. Returns as beo_wire_take() does. */
static int next_unit(struct beo_wire *wire, char **bytes, size_t *length, char **unit, size_t *size)
{
    struct beo_buffer *partial = &wire->partial;
    if (wire->partial_used)
        beo_buffer_free(partial);
    wire->partial_used = false;
    while (*length > 0) {
        bool direct = partial->length == 0;
        *size = direct ? unit_size(wire, *bytes, *length)
                       : unit_size(wire, partial->data, partial->length);
        if (*size == 0)
            return -1;
        size_t taken = *size - partial->length < *length ? *size - partial->length : *length;
        *unit = *bytes;
        *bytes += taken;
        *length -= taken;
        if (direct && taken == *size)
            return 1;
        beo_buffer_add(partial, *unit, taken);
        *size = unit_size(wire, partial->data, partial->length);
        if (*size == 0)
            return -1;
        if (*size == partial->length) {
            *unit = partial->data;
            wire->partial_used = true;
            return 1;
        }
    }
    return 0;
}

static int take_hello(struct beo_wire *wire, const char *unit, struct beo_message *message,
                      struct beo_error *err)
{
    struct hello *hello = &wire->opening.hello;
    memcpy(hello, unit, sizeof *hello);
    /* A later agent is answered with this version, and steps down to it or leaves. */
    if (hello->version < BEO_WIRE_VERSION)
        return beo_fail(err, "the agent speaks version %d, which is too old; run beo bootstrap",
                        hello->version);
    message->type = BEO_MESSAGE_HELLO;
    sodium_bin2hex(message->id, sizeof message->id, hello->id, sizeof hello->id);
    wire->stage = AWAIT_ACCEPT;
    return 1;
}

static int take_challenge(struct beo_wire *wire, const char *unit, struct beo_message *message,
                          struct beo_error *err)
{
    memcpy(&wire->opening.challenge, unit, sizeof wire->opening.challenge);
    if (wire->opening.challenge.version != BEO_WIRE_VERSION)
        return beo_fail(err, "the peer is no beo monitor of version %d", BEO_WIRE_VERSION);
    derive_keys(wire, wire->keys[UP]);
    wire->memory = beo_wire_memory_create(0);
    message->type = BEO_MESSAGE_CHALLENGE;
    wire->stage = OPEN;
    return 1;
}

/* Returns 0 for a message of a later release. */
static int take_frame(struct beo_wire *wire, uint8_t *sealed, size_t size, uint64_t now_ms,
                      struct beo_message *message, struct beo_error *err)
{
    enum direction direction = wire->sends == UP ? DOWN : UP;
    struct nonce nonce = next_nonce(wire, direction);
    bool first = wire->stage == AWAIT_GREETING;
    if (crypto_aead_chacha20poly1305_ietf_decrypt(sealed, NULL, NULL, sealed, size, NULL, 0,
                                                  nonce.bytes, wire->keys[direction]) != 0)
        return beo_fail(err, first ? "wrong key, or a replayed stream" : "damaged or forged data");
    struct beo_bytes in = {sealed, sealed + size - TAG_BYTES, false};
    uint64_t type = beo_varint_take(&in);
    if (type > BEO_MESSAGE_WATCH && !first)
        return 0;
    bool from_monitor = type >= BEO_MESSAGE_TICK;
    if (type < BEO_MESSAGE_GREETING || first != (type == BEO_MESSAGE_GREETING) ||
        from_monitor != (direction == DOWN))
        return beo_fail(err, "a message out of turn");
    if (first)
        wire->memory = beo_wire_memory_create(wire->challenge_ms);
    wire->stage = OPEN;
    message->type = (enum beo_message_type)type;
    beo_message_decode(wire->memory, message, now_ms, &in);
    return in.bad ? beo_fail(err, "a malformed message") : 1;
}

int beo_wire_take(struct beo_wire *wire, char **bytes, size_t *length, uint64_t now_ms,
                  struct beo_message *message, struct beo_error *err)
{
    for (;;) {
        char *unit;
        size_t size;
        int status = next_unit(wire, bytes, length, &unit, &size);
        if (status < 0)
            return beo_fail(err,
                            wire->stage == AWAIT_HELLO ? "not a beo agent" : "a malformed frame");
        if (status == 0)
            return 0;
        if (wire->stage == AWAIT_HELLO)
            return take_hello(wire, unit, message, err);
        if (wire->stage == AWAIT_CHALLENGE)
            return take_challenge(wire, unit, message, err);
        status = take_frame(wire, (uint8_t *)unit + LENGTH_BYTES, size - LENGTH_BYTES, now_ms,
                            message, err);
        if (status != 0)
            return status;
    }
}
