/* listener.h - a listening TCP socket. */
#ifndef BEO_MONITOR_LISTENER_H
#define BEO_MONITOR_LISTENER_H

#include "common/error.h"

/* address is numeric, and need not be up yet, as at boot. Returns a non-blocking descriptor. */
int beo_listen(const char *address, int port, struct beo_error *err);

#endif
