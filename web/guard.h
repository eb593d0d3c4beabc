/* guard.h - which requests are let in. No I/O.
 *
 * The token travels only in the Authorization header. A cookie would go to every port of the
 * host, so to other accounts' servers, and would be sent for other sites' requests too. */
#ifndef BEO_WEB_GUARD_H
#define BEO_WEB_GUARD_H

#include <stdbool.h>

/* Each is NULL if the request lacks it. */
struct beo_web_headers {
    const char *host;
    const char *origin;
    const char *fetch_site; /* Sec-Fetch-Site */
    const char *authorization;
};

/* Returns 0, or an HTTP status and a static *why. token is NULL for the page's own files, which
 * hold no data. */
unsigned beo_web_refusal(const struct beo_web_headers *headers, const char *token,
                         const char **why);

/* Whether name can only mean an entry of one folder, and can be shown as it is. */
bool beo_web_plain_name(const char *name);

#endif
