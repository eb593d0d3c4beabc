/* answers.h - the monitor's answer to each request of monitor/protocol.h. */
#ifndef BEO_MONITOR_ANSWERS_H
#define BEO_MONITOR_ANSWERS_H

#include "monitor/daemon.h"
#include "monitor/protocol.h"

/* Appends a whole reply to out, which is empty. names is the request's length bytes, and may hold
 * anything. */
void beo_answer(struct beo_daemon *daemon, const struct beo_request *request, const char *names,
                struct beo_buffer *out);

#endif
