#include "provision/ssh/known_hosts.h"

#include "common/names.h"
#include "common/text.h"
#include "provision/ssh/blob.h"
#include "provision/ssh/pattern.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <sodium.h>
#include <string.h>

#define HASH_SIZE 20
#define HASH_PREFIX "|1|"
#define FEW_HASHED 256

enum marker {
    PLAIN,
    AUTHORITY,
    REVOKED,
};

struct entry {
    enum marker marker;
    char *patterns; /* NULL if hashed */
    unsigned char salt[HASH_SIZE];
    unsigned char hash[HASH_SIZE];
    size_t type; /* positions in words */
    size_t key;
    size_t line;
};

struct beo_known_hosts {
    char *path;
    struct entry *entries;
    size_t count;
    size_t hashed_count;
    size_t line_count;
    struct beo_names words;
    EVP_MAC_CTX *hmac;
};

static void prepare_hmac(struct beo_known_hosts *hosts)
{
    if (hosts->hmac)
        return;
    EVP_MAC *mac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    hosts->hmac = mac ? EVP_MAC_CTX_new(mac) : NULL;
    EVP_MAC_free(mac);
    OSSL_PARAM digest[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA1", 4),
                           OSSL_PARAM_END};
    /* Going on without it would make every recorded host look new. */
    if (!hosts->hmac || !EVP_MAC_CTX_set_params(hosts->hmac, digest))
        abort();
}

static void hash_name(const struct beo_known_hosts *hosts, const unsigned char *salt,
                      const char *name, unsigned char *hash)
{
    if (!EVP_MAC_init(hosts->hmac, salt, HASH_SIZE, NULL) ||
        !EVP_MAC_update(hosts->hmac, (const unsigned char *)name, strlen(name)) ||
        !EVP_MAC_final(hosts->hmac, hash, NULL, HASH_SIZE))
        abort();
}

static bool covers(const struct beo_known_hosts *hosts, const struct entry *entry, const char *name)
{
    if (entry->patterns)
        return beo_ssh_patterns_match(entry->patterns, name);
    unsigned char hash[HASH_SIZE];
    hash_name(hosts, entry->salt, name, hash);
    return memcmp(hash, entry->hash, HASH_SIZE) == 0;
}

static bool decode_hash(const char *text, size_t length, unsigned char *hash)
{
    size_t decoded;
    return sodium_base642bin(hash, HASH_SIZE, text, length, NULL, &decoded, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0 &&
           decoded == HASH_SIZE;
}

static void add_entry(struct beo_known_hosts *hosts, enum marker marker, const char *names,
                      const char *type, const char *key)
{
    struct entry entry = {.marker = marker, .line = hosts->line_count};
    if (beo_text_starts(names, HASH_PREFIX)) {
        const char *salt = names + strlen(HASH_PREFIX);
        const char *bar = strchr(salt, '|');
        if (!bar || !decode_hash(salt, (size_t)(bar - salt), entry.salt) ||
            !decode_hash(bar + 1, strlen(bar + 1), entry.hash))
            return;
        prepare_hmac(hosts);
        hosts->hashed_count++;
    } else {
        entry.patterns = beo_ssh_lower(beo_strdup(names));
    }
    entry.type = beo_names_add(&hosts->words, type);
    entry.key = beo_names_add(&hosts->words, key);
    *BEO_APPEND(hosts->entries, hosts->count) = entry;
}

static void parse_line(struct beo_known_hosts *hosts, char *line)
{
    char *rest;
    const char *names = strtok_r(line, " \t", &rest);
    if (!names || *names == '#')
        return;
    enum marker marker = PLAIN;
    if (*names == '@') {
        if (strcmp(names, "@revoked") == 0)
            marker = REVOKED;
        else if (strcmp(names, "@cert-authority") == 0)
            marker = AUTHORITY;
        else
            return;
        names = strtok_r(NULL, " \t", &rest);
    }
    const char *type = strtok_r(NULL, " \t", &rest);
    const char *key = strtok_r(NULL, " \t", &rest);
    /* Every key starts with the length of its type, which is short. */
    if (names && type && key && beo_text_starts(key, "AAAA"))
        add_entry(hosts, marker, names, type, key);
}

struct beo_known_hosts *beo_known_hosts_parse(const char *text, const char *path)
{
    struct beo_known_hosts *hosts = beo_alloc(1, sizeof *hosts);
    hosts->path = beo_strdup(path);
    char *copy = beo_strdup(text);
    char *cursor = copy;
    for (char *line; (line = beo_text_next_line(&cursor));) {
        hosts->line_count++;
        parse_line(hosts, line);
    }
    free(copy);
    return hosts;
}

void beo_known_hosts_destroy(struct beo_known_hosts *hosts)
{
    if (!hosts)
        return;
    for (size_t i = 0; i < hosts->count; i++)
        free(hosts->entries[i].patterns);
    free(hosts->entries);
    beo_names_free(&hosts->words);
    EVP_MAC_CTX_free(hosts->hmac);
    free(hosts->path);
    free(hosts);
}

static void consider(const struct beo_known_hosts *hosts, const struct entry *entry,
                     const char *name, enum beo_host_verdict verdict,
                     struct beo_host_finding *finding)
{
    if (verdict > finding->verdict && covers(hosts, entry, name))
        *finding = (struct beo_host_finding){verdict, hosts->path, entry->line, name};
}

void beo_known_hosts_check_key(const struct beo_known_hosts *hosts, const char *name,
                               const char *key, struct beo_host_finding *finding)
{
    size_t wanted = beo_names_find(&hosts->words, key);
    for (size_t i = 0; i < hosts->count && wanted != BEO_NOT_FOUND; i++) {
        const struct entry *entry = &hosts->entries[i];
        if (entry->key == wanted && entry->marker != AUTHORITY)
            consider(hosts, entry, name,
                     entry->marker == REVOKED ? BEO_HOST_REVOKED : BEO_HOST_KNOWN, finding);
    }
}

void beo_known_hosts_check_name(const struct beo_known_hosts *hosts, const char *name,
                                const char *type, struct beo_host_finding *finding)
{
    size_t wanted = beo_names_find(&hosts->words, type);
    for (size_t i = 0; i < hosts->count; i++) {
        const struct entry *entry = &hosts->entries[i];
        if (entry->marker == AUTHORITY)
            consider(hosts, entry, name, BEO_HOST_CERTIFIED, finding);
        else if (entry->marker == PLAIN)
            consider(hosts, entry, name,
                     entry->type == wanted ? BEO_HOST_CHANGED : BEO_HOST_OTHER_TYPE, finding);
    }
}

bool beo_known_hosts_types(const struct beo_known_hosts *hosts, const char *name, bool quick,
                           struct beo_list *types)
{
    bool complete = !quick || hosts->hashed_count <= FEW_HASHED;
    for (size_t i = 0; i < hosts->count; i++) {
        const struct entry *entry = &hosts->entries[i];
        if (entry->marker == PLAIN && (complete || entry->patterns) && covers(hosts, entry, name))
            beo_list_add(types, hosts->words.items[entry->type]);
    }
    return complete;
}

char *beo_known_hosts_add(struct beo_known_hosts *hosts, const char *name, const char *type,
                          const char *key, bool hashed)
{
    hosts->line_count++;
    add_entry(hosts, PLAIN, name, type, key);
    if (!hashed)
        return beo_format("%s %s %s", name, type, key);
    unsigned char salt[HASH_SIZE];
    unsigned char hash[HASH_SIZE];
    randombytes_buf(salt, sizeof salt);
    prepare_hmac(hosts);
    hash_name(hosts, salt, name, hash);
    char *salt_text = beo_blob_to_base64((struct beo_blob){salt, sizeof salt});
    char *hash_text = beo_blob_to_base64((struct beo_blob){hash, sizeof hash});
    char *line = beo_format(HASH_PREFIX "%s|%s %s %s", salt_text, hash_text, type, key);
    free(hash_text);
    free(salt_text);
    return line;
}

char *beo_host_key_fingerprint(const char *key)
{
    struct beo_buffer bytes = {0};
    unsigned char hash[crypto_hash_sha256_BYTES];
    beo_blob_from_base64(key, strlen(key), &bytes);
    crypto_hash_sha256(hash, beo_blob_of(&bytes).data, bytes.length);
    beo_buffer_free(&bytes);
    char text[2 * sizeof hash];
    return beo_format("SHA256:%s", sodium_bin2base64(text, sizeof text, hash, sizeof hash,
                                                     sodium_base64_VARIANT_ORIGINAL_NO_PADDING));
}
