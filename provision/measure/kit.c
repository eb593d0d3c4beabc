#include "provision/measure/kit.h"

#include "common/file.h"
#include "common/template.h"

#include <sodium.h>
#include <string.h>

const char *beo_kit_text(const char *name)
{
    char *path = beo_format("measure/%s", name);
    const char *text = beo_template(path);
    free(path);
    return text;
}

char *beo_kit_write(const char *folder, const char *const *names, struct beo_error *err)
{
    int result = 0;
    for (const char *const *name = names; result == 0 && *name; name++) {
        char *path = beo_format("%s/%s", folder, *name);
        const char *text = beo_kit_text(*name);
        result = beo_file_replace(path, text, strlen(text), 0644, err);
        free(path);
    }
    return result == 0 ? beo_format("%s/%s", folder, *names) : NULL;
}

struct beo_kit_digest beo_kit_digest(const char *text)
{
    struct beo_kit_digest digest;
    unsigned char bytes[sizeof digest.text / 2];
    crypto_generichash(bytes, sizeof bytes, (const unsigned char *)text, strlen(text), NULL, 0);
    sodium_bin2hex(digest.text, sizeof digest.text, bytes, sizeof bytes);
    return digest;
}
