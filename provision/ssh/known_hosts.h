/* known_hosts.h - known_hosts files as people have them: hashed, with patterns and markers.
 * libssh2's own reader ignores @revoked and wildcards, and stops at the first odd line. */
#ifndef BEO_PROVISION_SSH_KNOWN_HOSTS_H
#define BEO_PROVISION_SSH_KNOWN_HOSTS_H

#include "common/list.h"

struct beo_known_hosts;

/* What the files say about a host and the key that it showed; a later one outranks an earlier. */
enum beo_host_verdict {
    BEO_HOST_NEW,
    BEO_HOST_CERTIFIED,  /* only a @cert-authority line covers it */
    BEO_HOST_OTHER_TYPE, /* it is recorded, but with no key of this type */
    BEO_HOST_CHANGED,
    BEO_HOST_KNOWN,
    BEO_HOST_REVOKED,
};

/* Starts zeroed, and gathers over several files and names. */
struct beo_host_finding {
    enum beo_host_verdict verdict;
    const char *path; /* where the line behind the verdict is */
    size_t line;
    const char *name; /* what it matched */
};

/* Lines that make no sense are skipped, as ssh does. path is for findings. */
struct beo_known_hosts *beo_known_hosts_parse(const char *text, const char *path);
/* Accepts NULL. */
void beo_known_hosts_destroy(struct beo_known_hosts *hosts);

/* name is in lower case, and "[host]:port" for a port other than 22; key is base64.
 * The first looks only at lines that hold this key. That settles KNOWN and REVOKED without
 * hashing the name for every line. The second looks at the others. */
void beo_known_hosts_check_key(const struct beo_known_hosts *hosts, const char *name,
                               const char *key, struct beo_host_finding *finding);
void beo_known_hosts_check_name(const struct beo_known_hosts *hosts, const char *name,
                                const char *type, struct beo_host_finding *finding);

/* Adds the types of key recorded for name. If quick, a file with very many hashed lines is
 * searched only for plain ones, and the result is then false. */
bool beo_known_hosts_types(const struct beo_known_hosts *hosts, const char *name, bool quick,
                           struct beo_list *types);

/* Adds an entry in memory, and returns its line for the file, which the caller frees. */
char *beo_known_hosts_add(struct beo_known_hosts *hosts, const char *name, const char *type,
                          const char *key, bool hashed);

/* "SHA256:...", as ssh-keygen -l prints it. The caller frees it. */
char *beo_host_key_fingerprint(const char *key);

#endif
