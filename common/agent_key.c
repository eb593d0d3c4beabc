#include "common/agent.h"

#include "common/file.h"
#include "common/text.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#define HEADING "beo agents key 1\n"
#define HEX_DIGITS ((size_t)BEO_KEY_BYTES * 2)

static int create_master(const char *folder, const char *path, struct beo_error *err)
{
    uint8_t master[BEO_KEY_BYTES];
    char text[sizeof HEADING + HEX_DIGITS] = HEADING;
    randombytes_buf(master, sizeof master);
    sodium_bin2hex(text + strlen(HEADING), HEX_DIGITS + 1, master, sizeof master);
    text[sizeof text - 1] = '\n';
    char *draft = beo_format("%s.%ld", path, (long)getpid());
    int status = beo_file_make_folder(folder, 0700, err);
    if (status == 0)
        status = beo_file_replace(draft, text, sizeof text, 0600, err);
    /* Unlike a rename, a link keeps a key that another process has just made and used. */
    if (status == 0 && link(draft, path) < 0 && errno != EEXIST)
        status = beo_fail_errno(err, "create %s", path);
    unlink(draft);
    free(draft);
    return status;
}

static int load_master(const char *path, uint8_t master[BEO_KEY_BYTES], struct beo_error *err)
{
    struct beo_buffer text = {0};
    int status = beo_file_read(path, 4096, &text, err);
    if (status == 0 &&
        (text.length < strlen(HEADING) + HEX_DIGITS || !beo_text_starts(text.data, HEADING) ||
         sodium_hex2bin(master, BEO_KEY_BYTES, text.data + strlen(HEADING), HEX_DIGITS, NULL, NULL,
                        NULL) != 0))
        status =
            beo_fail(err, "%s: damaged; delete it and run beo bootstrap to make new keys", path);
    beo_buffer_free(&text);
    return status;
}

int beo_agent_master_key(const char *state, bool create, uint8_t master[BEO_KEY_BYTES],
                         struct beo_error *err)
{
    if (sodium_init() < 0)
        return beo_fail(err, "libsodium cannot start");
    char *folder = beo_format("%s/keys", state);
    char *path = beo_format("%s/agents.key", folder);
    int status = create && access(path, F_OK) < 0 ? create_master(folder, path, err) : 0;
    if (status == 0)
        status = load_master(path, master, err);
    free(path);
    free(folder);
    return status;
}

void beo_agent_key(const uint8_t master[BEO_KEY_BYTES], const char *id, uint8_t key[BEO_KEY_BYTES])
{
    crypto_generichash(key, BEO_KEY_BYTES, (const uint8_t *)id, strlen(id), master, BEO_KEY_BYTES);
}
