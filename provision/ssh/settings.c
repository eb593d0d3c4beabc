/* settings.c - the values that ssh_config gave one host, and the tokens in them. */
#include "provision/ssh/config.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

const char *beo_ssh_setting(const struct beo_ssh_settings *settings, enum beo_ssh_setting which,
                            const char *fallback)
{
    const struct beo_list *words = &settings->values[which];
    return words->count > 0 && strcasecmp(words->items[0], "none") != 0 ? words->items[0]
                                                                        : fallback;
}

bool beo_ssh_setting_on(const struct beo_ssh_settings *settings, enum beo_ssh_setting which,
                        bool fallback)
{
    const char *word = beo_ssh_setting(settings, which, "");
    if (strcasecmp(word, "yes") == 0 || strcasecmp(word, "true") == 0)
        return true;
    if (strcasecmp(word, "no") == 0 || strcasecmp(word, "false") == 0 ||
        strcasecmp(word, "off") == 0)
        return false;
    return fallback;
}

static void add_host(struct beo_buffer *out, const struct beo_ssh_settings *settings)
{
    /* Within HostName itself, %h is the name as typed. */
    for (const char *at = beo_ssh_setting(settings, BEO_SSH_HOSTNAME, "%h"); *at; at++) {
        if (*at == '%' && at[1] && *++at == 'h')
            beo_buffer_puts(out, settings->name);
        else
            beo_buffer_add(out, at, 1);
    }
}

static void add_token(struct beo_buffer *out, const struct beo_ssh_settings *settings, char token)
{
    char local[HOST_NAME_MAX + 1] = "";
    switch (token) {
    case 'd':
        beo_buffer_puts(out, settings->account->home);
        break;
    case 'h':
        add_host(out, settings);
        break;
    case 'i':
        beo_buffer_printf(out, "%u", settings->account->uid);
        break;
    case 'k':
        beo_buffer_puts(out, beo_ssh_setting(settings, BEO_SSH_HOST_KEY_ALIAS, settings->name));
        break;
    case 'l':
    case 'L':
        gethostname(local, sizeof local - 1);
        beo_buffer_add(out, local, strcspn(local, token == 'L' ? "." : ""));
        break;
    case 'n':
        beo_buffer_puts(out, settings->name);
        break;
    case 'p':
        beo_buffer_puts(out, beo_ssh_setting(settings, BEO_SSH_PORT, "22"));
        break;
    case 'r':
        beo_buffer_puts(out, beo_ssh_setting(settings, BEO_SSH_USER, settings->account->name));
        break;
    case 'u':
        beo_buffer_puts(out, settings->account->name);
        break;
    default:
        beo_buffer_printf(out, token == '%' ? "%c" : "%%%c", token);
    }
}

char *beo_ssh_expand(const struct beo_ssh_settings *settings, const char *text, bool is_path)
{
    struct beo_buffer out = {0};
    if (is_path && text[0] == '~' && (text[1] == '/' || !text[1])) {
        add_token(&out, settings, 'd');
        text++;
    }
    for (; *text; text++) {
        const char *end;
        if (text[0] == '%' && text[1]) {
            add_token(&out, settings, *++text);
        } else if (is_path && text[0] == '$' && text[1] == '{' && (end = strchr(text, '}'))) {
            char *variable = beo_strndup(text + 2, (size_t)(end - text - 2));
            const char *value = getenv(variable);
            beo_buffer_puts(&out, value ? value : "");
            free(variable);
            text = end;
        } else {
            beo_buffer_add(&out, text, 1);
        }
    }
    return beo_buffer_take(&out);
}

void beo_ssh_setting_paths(const struct beo_ssh_settings *settings, enum beo_ssh_setting which,
                           const char *defaults, struct beo_list *paths)
{
    struct beo_list usual = {0};
    const struct beo_list *words = &settings->values[which];
    if (words->count == 0) {
        beo_list_split(&usual, defaults, " ");
        words = &usual;
    }
    for (size_t i = 0; i < words->count; i++)
        if (strcasecmp(words->items[i], "none") != 0)
            beo_list_add_owned(paths, beo_ssh_expand(settings, words->items[i], true));
    beo_list_free(&usual);
}

void beo_ssh_settings_free(struct beo_ssh_settings *settings)
{
    for (size_t i = 0; i < BEO_SSH_SETTING_COUNT; i++)
        beo_list_free(&settings->values[i]);
}
