#include "common/agent.h"

#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#define CONFIG_VERSION 1

char *beo_agent_config_text(const struct beo_agent_config *config)
{
    char key[BEO_KEY_BYTES * 2 + 1];
    sodium_bin2hex(key, sizeof key, config->key, BEO_KEY_BYTES);
    struct beo_buffer text = {0};
    beo_buffer_printf(&text,
                      "# Written by beo bootstrap. The key is this node's own: keep it secret.\n"
                      "version %d\nid %s\nkey %s\naddress %s\nport %u\n",
                      CONFIG_VERSION, config->id, key, config->address, config->port);
    if (config->metrics[0])
        beo_buffer_printf(&text, "metrics %s\n", config->metrics);
    return beo_buffer_take(&text);
}

static int read_hex(const char *text, uint8_t *bytes, size_t count, struct beo_error *err)
{
    if (strlen(text) != count * 2 ||
        sodium_hex2bin(bytes, count, text, count * 2, NULL, NULL, NULL))
        return beo_fail(err, "must be %zu hexadecimal digits", count * 2);
    return 0;
}

static int read_version(struct beo_agent_config *config, const char *value, struct beo_error *err)
{
    (void)config;
    int64_t version;
    return beo_parse_integer(value, 1, CONFIG_VERSION, &version, err);
}

static int read_id(struct beo_agent_config *config, const char *value, struct beo_error *err)
{
    uint8_t id[(BEO_ID_SIZE - 1) / 2];
    if (read_hex(value, id, sizeof id, err) < 0)
        return -1;
    sodium_bin2hex(config->id, sizeof config->id, id, sizeof id);
    return 0;
}

static int read_key(struct beo_agent_config *config, const char *value, struct beo_error *err)
{
    return read_hex(value, config->key, BEO_KEY_BYTES, err);
}

static int read_address(struct beo_agent_config *config, const char *value, struct beo_error *err)
{
    struct in6_addr address;
    if (inet_pton(AF_INET, value, &address) != 1 && inet_pton(AF_INET6, value, &address) != 1)
        return beo_fail(err, "'%s' is not a numeric address", value);
    snprintf(config->address, sizeof config->address, "%s", value);
    return 0;
}

static int read_port(struct beo_agent_config *config, const char *value, struct beo_error *err)
{
    int64_t port = 0;
    int status = beo_parse_integer(value, 1, UINT16_MAX, &port, err);
    config->port = (uint16_t)port;
    return status;
}

static int read_metrics(struct beo_agent_config *config, const char *value, struct beo_error *err)
{
    if (value[0] != '/' || strlen(value) >= sizeof config->metrics)
        return beo_fail(err, "must be an absolute path of under %zu bytes", sizeof config->metrics);
    snprintf(config->metrics, sizeof config->metrics, "%s", value);
    return 0;
}

static const struct setting {
    const char *name;
    int (*read)(struct beo_agent_config *config, const char *value, struct beo_error *err);
    bool required;
} settings[] = {
    {"version", read_version, true}, {"id", read_id, true},     {"key", read_key, true},
    {"address", read_address, true}, {"port", read_port, true}, {"metrics", read_metrics, false},
};

static int read_line(struct beo_agent_config *config, char *line, bool *seen, struct beo_error *err)
{
    char *value = line + strcspn(line, " \t");
    if (*value)
        *value++ = '\0';
    for (size_t i = 0; i < BEO_COUNT(settings); i++) {
        if (strcasecmp(line, settings[i].name) != 0)
            continue;
        seen[i] = true;
        if (settings[i].read(config, beo_text_trim(value), err) < 0)
            return beo_fail_within(err, "%s", settings[i].name);
        return 0;
    }
    return beo_fail(err, "unknown setting '%.20s'", line);
}

int beo_agent_config_load(struct beo_agent_config *config, const char *path, struct beo_error *err)
{
    char *text = beo_file_read_text(path, 65536, err);
    if (!text)
        return -1;
    *config = (struct beo_agent_config){0};
    bool seen[BEO_COUNT(settings)] = {0};
    int status = 0;
    char *cursor = text;
    char *line;
    for (int number = 1; status == 0 && (line = beo_text_next_line(&cursor)); number++) {
        line = beo_text_trim(line);
        if (line[0] && line[0] != '#' && read_line(config, line, seen, err) < 0)
            status = beo_fail_within(err, "%s:%d", path, number);
    }
    for (size_t i = 0; status == 0 && i < BEO_COUNT(settings); i++)
        if (settings[i].required && !seen[i])
            status = beo_fail(err, "%s: no '%s' line", path, settings[i].name);
    free(text);
    return status < 0 ? beo_fail(err, "%s; beo bootstrap writes this file afresh", err->text) : 0;
}
