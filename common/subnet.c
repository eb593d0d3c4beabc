#include "common/subnet.h"

#include "common/units.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

static uint32_t mask(int prefix)
{
    return prefix ? UINT32_MAX << (32 - prefix) : 0;
}

bool beo_address_parse(const char *text, uint32_t *address)
{
    struct in_addr parsed;
    if (!text || inet_pton(AF_INET, text, &parsed) != 1)
        return false;
    if (address)
        *address = ntohl(parsed.s_addr);
    return true;
}

struct beo_address_text beo_address_show(uint32_t address)
{
    struct beo_address_text shown;
    inet_ntop(AF_INET, &(struct in_addr){htonl(address)}, shown.text, sizeof shown.text);
    return shown;
}

bool beo_subnet_parse(const char *text, struct beo_subnet *subnet)
{
    const char *slash = strchr(text, '/');
    int64_t prefix;
    if (!slash || beo_parse_integer(slash + 1, 0, 32, &prefix, NULL) < 0)
        return false;
    char *address = beo_strndup(text, (size_t)(slash - text));
    bool valid = beo_address_parse(address, &subnet->address);
    free(address);
    subnet->prefix = (int)prefix;
    return valid;
}

struct beo_address_text beo_subnet_show(struct beo_subnet subnet)
{
    struct beo_address_text shown = beo_address_show(subnet.address & mask(subnet.prefix));
    size_t used = strlen(shown.text);
    snprintf(shown.text + used, sizeof shown.text - used, "/%d", subnet.prefix);
    return shown;
}

bool beo_subnet_holds(struct beo_subnet subnet, uint32_t address)
{
    return ((subnet.address ^ address) & mask(subnet.prefix)) == 0;
}
