/* subnet.h - IPv4 addresses, in host byte order, and subnets. Needs libc only. */
#ifndef BEO_COMMON_SUBNET_H
#define BEO_COMMON_SUBNET_H

#include <stdbool.h>
#include <stdint.h>

struct beo_subnet {
    uint32_t address; /* any address within it */
    int prefix;
};

struct beo_address_text {
    char text[32];
};

/* Dotted decimal only. address may be NULL. */
bool beo_address_parse(const char *text, uint32_t *address);
struct beo_address_text beo_address_show(uint32_t address);

/* "10.1.0.0/16". */
bool beo_subnet_parse(const char *text, struct beo_subnet *subnet);
/* With the host part cleared. */
struct beo_address_text beo_subnet_show(struct beo_subnet subnet);
bool beo_subnet_holds(struct beo_subnet subnet, uint32_t address);

#endif
