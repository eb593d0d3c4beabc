/* handshake.c - the key exchange, and why it failed. */
#include "common/text.h"
#include "common/units.h"
#include "provision/ssh/internal.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

#define AUTH_TIMEOUT_S 45 /* sshd may be waiting for DNS or LDAP */
#define MAX_TRIES 50
#define MAX_IDLE_TRIES 6

/* Cheapest for sshd first, and nothing with SHA-1, MD5 or CBC. */
#define KEY_EXCHANGES                                                                       \
    "ecdh-sha2-nistp256,curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp384," \
    "ecdh-sha2-nistp521,diffie-hellman-group14-sha256,diffie-hellman-group16-sha512,"       \
    "diffie-hellman-group-exchange-sha256,ext-info-c"
#define CIPHERS                                                                       \
    "aes128-ctr,aes192-ctr,aes256-ctr,aes128-gcm@openssh.com,aes256-gcm@openssh.com," \
    "chacha20-poly1305@openssh.com"
#define MACS \
    "hmac-sha2-256,hmac-sha2-512,hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com"

/* Only names that libssh2 knows, since 1.10 removes the others with an overlapping memcpy(). */
static void prefer(LIBSSH2_SESSION *library, int method, const char *wanted)
{
    const char **known = NULL;
    int known_count = libssh2_session_supported_algs(library, method, &known);
    struct beo_list names = {0};
    struct beo_buffer usable = {0};
    beo_list_split(&names, wanted, ",");
    for (size_t n = 0; n < names.count; n++)
        for (int k = 0; k < known_count; k++)
            if (strcmp(names.items[n], known[k]) == 0)
                beo_buffer_printf(&usable, "%s%s", usable.length ? "," : "", known[k]);
    libssh2_session_method_pref(library, method, beo_buffer_text(&usable));
    beo_buffer_free(&usable);
    beo_list_free(&names);
    libssh2_free(library, known);
}

static void start_handshake(struct beo_ssh_session *session)
{
    beo_replace(&session->info.host_key, NULL);
    beo_ssh_start_library(session);
    char *order = beo_ssh_host_key_order(session);
    prefer(session->library, LIBSSH2_METHOD_HOSTKEY, order);
    free(order);
    prefer(session->library, LIBSSH2_METHOD_KEX, KEY_EXCHANGES);
    prefer(session->library, LIBSSH2_METHOD_CRYPT_CS, CIPHERS);
    prefer(session->library, LIBSSH2_METHOD_CRYPT_SC, CIPHERS);
    prefer(session->library, LIBSSH2_METHOD_MAC_CS, MACS);
    prefer(session->library, LIBSSH2_METHOD_MAC_SC, MACS);
}

/* A busy sshd hangs up before it greets. That is worth trying again for as long as other logins
 * get through, since many names may lead to one server. */
static void hung_up(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    bool proxied = beo_ssh_setting(&login->settings, BEO_SSH_PROXY_COMMAND, NULL) != NULL;
    if (login->logins_seen == session->ssh->logins_done)
        login->idle_tries++;
    login->logins_seen = session->ssh->logins_done;
    if (!proxied && ++login->tries < MAX_TRIES && login->idle_tries < MAX_IDLE_TRIES)
        beo_ssh_redial(session, fmin(ldexp(0.02, login->tries), 1) *
                                    (0.5 + randombytes_uniform(1000) / 1000.0));
    else if (proxied)
        beo_ssh_end(session, BEO_SSH_UNREACHABLE, "its ProxyCommand ended without reaching sshd");
    else
        beo_ssh_end(session, BEO_SSH_REFUSED,
                    "%s port %d hangs up before any greeting; see MaxStartups, PerSourcePenalties "
                    "(after failed logins) and /etc/hosts.deny there",
                    session->info.host, session->info.port);
}

static void explain_failure(struct beo_ssh_session *session, int result)
{
    const struct beo_ssh_info *info = &session->info;
    const char *banner = libssh2_session_banner_get(session->library);
    bool greeted = banner && beo_text_starts(banner, "SSH-");
    if (session->link->ended && !greeted)
        hung_up(session);
    else if (result == LIBSSH2_ERROR_EAGAIN && !session->link->ended)
        beo_ssh_end(session, BEO_SSH_UNREACHABLE, "no answer from sshd at %s port %d within %g s",
                    info->host, info->port, session->login->timeout_s);
    else if (result == LIBSSH2_ERROR_KEX_FAILURE)
        beo_ssh_end(session, BEO_SSH_REFUSED,
                    "its sshd shares no safe algorithms with libssh2 %s%s", libssh2_version(0),
                    libssh2_version(LIBSSH2_1_11)
                        ? "; see KexAlgorithms, Ciphers and MACs in its sshd_config"
                        : ", which cannot use a server with only an RSA host key, only -etm MACs "
                          "or only GCM and ChaCha20 ciphers; allow more there, or build beo with "
                          "libssh2 1.11");
    else
        beo_ssh_end(session, BEO_SSH_UNREACHABLE, "the SSH handshake failed: %s",
                    session->link->ended ? "the node hung up" : beo_ssh_library_error(session));
}

void beo_ssh_step_handshake(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    if (!session->library)
        start_handshake(session);
    int result = libssh2_session_handshake(session->library, session->link->fd);
    if (result == LIBSSH2_ERROR_EAGAIN && !session->link->ended &&
        beo_monotonic_seconds() < login->deadline)
        return;
    size_t length = 0;
    const char *key = result == 0 ? libssh2_session_hostkey(session->library, &length, NULL) : NULL;
    struct beo_blob blob = {(const unsigned char *)key, length};
    struct beo_blob rest = blob;
    struct beo_blob type = beo_blob_string(&rest);
    if (!type.data) {
        explain_failure(session, result);
        return;
    }
    session->info.host_key = beo_blob_to_base64(blob);
    free(session->info.host_key_type);
    session->info.host_key_type =
        beo_text_clean(beo_strndup((const char *)type.data, type.length), false);
    if (!beo_ssh_verify_host(session))
        return;
    login->deadline = beo_monotonic_seconds() + fmax(login->timeout_s, AUTH_TIMEOUT_S);
    login->auth_stage = AUTH_LIST;
    beo_ssh_set_stage(session, STAGE_AUTHENTICATING);
}
