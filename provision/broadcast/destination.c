#include "provision/broadcast/destination.h"

#include <string.h>

char *beo_node_path(const char *text)
{
    if (text[0] == '~' && (text[1] == '/' || !text[1]))
        return beo_format(".%s", text + 1);
    return beo_format("%s%s", text[0] == '/' ? "" : "./", text);
}

static bool has_one_source(const struct beo_manifest *manifest)
{
    for (size_t i = 1; i < manifest->count; i++)
        if (manifest->entries[i].depth == 0)
            return false;
    return manifest->count > 0 && !manifest->has_contents;
}

void beo_destination_parse(struct beo_destination *destination, const char *text,
                           const struct beo_manifest *manifest)
{
    char *path = beo_node_path(text), *slash = strrchr(path, '/');
    *destination = (struct beo_destination){.folder = path};
    if (!slash || !has_one_source(manifest))
        return;
    char *name = slash + 1;
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return;
    /* Unlike cp, which would put /opt/app inside /opt/app the second time. */
    if (S_ISDIR(manifest->entries[0].mode) && strcmp(name, manifest->entries[0].name) == 0) {
        *name = '\0';
        return;
    }
    destination->parent = beo_strndup(path, (size_t)(name - path));
    destination->name = beo_strdup(name);
}

void beo_destination_free(struct beo_destination *destination)
{
    free(destination->folder);
    free(destination->parent);
    free(destination->name);
    *destination = (struct beo_destination){0};
}
