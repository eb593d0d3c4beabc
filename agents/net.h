/* net.h - TCP by numeric address. A static program has no name service. */
#ifndef BEO_AGENTS_NET_H
#define BEO_AGENTS_NET_H

#include <stdint.h>

/* Starts to connect, and returns a non-blocking socket or -1 with errno set. */
int beo_net_dial(const char *address, uint16_t port);
/* Once the socket is writable: 0 if it is connected, else why not, as an errno. */
int beo_net_dial_result(int fd);

#endif
