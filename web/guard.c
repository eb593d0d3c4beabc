#include "web/guard.h"

#include "common/text.h"

#include <limits.h>
#include <microhttpd.h>
#include <sodium.h>
#include <string.h>

/* With any port, since a tunnel's may differ from ours. Other names may be another site's, made
 * to resolve to loopback. */
static bool names_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < BEO_COUNT(names); i++) {
        size_t length = strlen(names[i]);
        if (strncasecmp(host, names[i], length) != 0)
            continue;
        const char *rest = host + length;
        return !*rest || (*rest == ':' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

/* Another port of localhost is "same-site" to a browser, and must be refused too. */
static bool is_from_elsewhere(const struct beo_web_headers *headers)
{
    static const char scheme[] = "http://";
    const char *origin = headers->origin, *site = headers->fetch_site;
    if (origin && (!beo_text_starts(origin, scheme) ||
                   strcasecmp(origin + strlen(scheme), headers->host) != 0))
        return true;
    return site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
}

static bool has_token(const char *authorization, const char *token)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    const char *given = authorization + strlen(scheme);
    given += strspn(given, " ");
    return strlen(given) == strlen(token) && sodium_memcmp(given, token, strlen(token)) == 0;
}

unsigned beo_web_refusal(const struct beo_web_headers *headers, const char *token, const char **why)
{
    if (!names_loopback(headers->host)) {
        *why = "this server answers only as 127.0.0.1 or localhost; reach it with ssh -L";
        return MHD_HTTP_FORBIDDEN;
    }
    if (token && is_from_elsewhere(headers)) {
        *why = "requests from another site are refused";
        return MHD_HTTP_FORBIDDEN;
    }
    if (token && !has_token(headers->authorization, token)) {
        *why = "send the token that beo serve printed, as the header Authorization: Bearer TOKEN";
        return MHD_HTTP_UNAUTHORIZED;
    }
    return 0;
}

bool beo_web_plain_name(const char *name)
{
    char *shown = beo_text_clean(beo_strdup(name), false);
    bool plain = *name && strlen(name) <= NAME_MAX && !strchr(name, '/') &&
                 strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, shown) == 0;
    free(shown);
    return plain;
}
