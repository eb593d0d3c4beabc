#include "common/template.h"

#include "common/buffer.h"

#include <stdio.h>
#include <string.h>

const char *beo_template(const char *name)
{
    for (const struct beo_template *row = beo_templates; row->name; row++)
        if (strcmp(row->name, name) == 0)
            return row->text;
    fprintf(stderr, "beo: built without templates/%s\n", name);
    abort();
}

char *beo_template_fill(const char *name, const char *const *pairs)
{
    struct beo_buffer filled = {0};
    const char *text = beo_template(name);
    for (const char *mark; (mark = strstr(text, "{{"));) {
        beo_buffer_add(&filled, text, (size_t)(mark - text));
        text = mark + 2;
        size_t length = strcspn(text, "}");
        const char *const *pair = pairs;
        while (*pair && (strlen(*pair) != length || strncmp(*pair, text, length) != 0))
            pair += 2;
        beo_buffer_puts(&filled, *pair ? pair[1] : "{{");
        if (*pair)
            text += length + 2;
    }
    beo_buffer_puts(&filled, text);
    return beo_buffer_take(&filled);
}
