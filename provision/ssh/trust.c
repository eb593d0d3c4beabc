/* trust.c - the key exchange, and whether the host is who it should be. */
#include "common/nodeset.h"
#include "common/text.h"
#include "common/units.h"
#include "provision/ssh/account.h"
#include "provision/ssh/internal.h"
#include "provision/ssh/known_hosts.h"
#include "provision/ssh/pattern.h"
#include "provision/ssh/question.h"

#include <errno.h>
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

static const struct {
    const char *type;
    const char *algorithms;
} host_keys[] = {
    {"ssh-ed25519", "ssh-ed25519"},
    {"ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256"},
    {"ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384"},
    {"ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521"},
    {"ssh-rsa", "rsa-sha2-512,rsa-sha2-256"},
};

/* ---- The records of one host ---- */

struct records {
    struct beo_list names; /* the first is the one that ssh would use */
    struct beo_list user_files;
    struct beo_known_hosts **files;
    size_t file_count;
    struct beo_error unreadable;
};

static void add_file(struct beo_ssh *ssh, struct records *records, const char *path)
{
    void **slot = beo_ssh_map_slot(&ssh->known_hosts, path);
    if (!*slot) {
        struct beo_error err;
        char *text = beo_ssh_account_read(&ssh->options.account, path, &err);
        if (!text && errno != ENOENT && errno != ENOTDIR) {
            records->unreadable = err;
            return;
        }
        *slot = beo_known_hosts_parse(text ? text : "", path);
        free(text);
    }
    *BEO_APPEND(records->files, records->file_count) = *slot;
}

static void add_name(struct records *records, const char *host, int port)
{
    char *name = beo_ssh_lower(port == 22 ? beo_strdup(host) : beo_format("[%s]:%d", host, port));
    if (!beo_list_has(&records->names, name))
        beo_list_add(&records->names, name);
    free(name);
}

static void find_records(struct beo_ssh_session *session, struct records *records)
{
    const struct beo_ssh_settings *settings = &session->login->settings;
    const struct beo_ssh_info *info = &session->info;
    *records = (struct records){0};
    const char *alias = beo_ssh_setting(settings, BEO_SSH_HOST_KEY_ALIAS, NULL);
    add_name(records, alias ? alias : info->host, alias ? 22 : info->port);
    if (!alias && beo_text_equal(info->host, session->address))
        add_name(records, info->name, info->port);

    struct beo_list paths = {0};
    beo_ssh_setting_paths(settings, BEO_SSH_USER_KNOWN_HOSTS_FILE,
                          "~/.ssh/known_hosts ~/.ssh/known_hosts2", &records->user_files);
    beo_list_extend(&paths, &records->user_files);
    beo_ssh_setting_paths(settings, BEO_SSH_GLOBAL_KNOWN_HOSTS_FILE,
                          "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2", &paths);
    beo_list_extend(&paths, &session->ssh->options.known_hosts);
    for (size_t i = 0; i < paths.count; i++)
        add_file(session->ssh, records, paths.items[i]);
    beo_list_free(&paths);
}

static void free_records(struct records *records)
{
    beo_list_free(&records->names);
    beo_list_free(&records->user_files);
    free(records->files);
}

static struct beo_host_finding consult(const struct records *records,
                                       const struct beo_ssh_info *info)
{
    struct beo_host_finding finding = {0};
    const struct beo_list *names = &records->names;
    for (size_t i = 0; i < records->file_count; i++)
        for (size_t n = 0; n < names->count; n++)
            beo_known_hosts_check_key(records->files[i], names->items[n], info->host_key, &finding);
    for (size_t i = 0; i < records->file_count && finding.verdict < BEO_HOST_KNOWN; i++)
        for (size_t n = 0; n < names->count; n++)
            beo_known_hosts_check_name(records->files[i], names->items[n], info->host_key_type,
                                       &finding);
    /* As in ssh, a line without the port can vouch for a key, but not speak against one. */
    char *bare = beo_ssh_lower(beo_strdup(info->host));
    for (size_t i = 0; i < records->file_count; i++)
        if (finding.verdict < BEO_HOST_OTHER_TYPE && names->items[0][0] == '[')
            beo_known_hosts_check_key(records->files[i], bare, info->host_key, &finding);
    free(bare);
    if (finding.verdict >= BEO_HOST_KNOWN)
        finding.name = NULL;
    return finding;
}

static int record(struct beo_ssh_session *session, const struct records *records,
                  struct beo_error *err)
{
    struct beo_ssh *ssh = session->ssh;
    const char *path = records->user_files.count > 0 ? records->user_files.items[0] : NULL;
    bool hashed = beo_ssh_setting_on(&session->login->settings, BEO_SSH_HASH_KNOWN_HOSTS, false);
    char *line = beo_known_hosts_add(records->files[0], records->names.items[0],
                                     session->info.host_key_type, session->info.host_key, hashed);
    int result = path ? beo_ssh_account_append(&ssh->options.account, path, line, err) : 0;
    free(line);
    return result;
}

/* A key that cannot be recorded could change unnoticed, so the host is then not trusted. */
static bool trust(struct beo_ssh_session *session, const struct records *records)
{
    struct beo_error err;
    if (records->file_count == 0 || record(session, records, &err) == 0)
        return true;
    beo_ssh_end(session, BEO_SSH_REFUSED,
                "cannot record its host key: %s; name another UserKnownHostsFile in ssh_config",
                err.text);
    return false;
}

/* ---- The verdict ---- */

static void refuse(struct beo_ssh_session *session, const struct beo_host_finding *finding)
{
    const struct beo_ssh_info *info = &session->info;
    char *print = beo_host_key_fingerprint(info->host_key);
    if (finding->verdict == BEO_HOST_REVOKED)
        beo_ssh_end(session, BEO_SSH_REFUSED, "its host key (%s) is revoked at %s:%zu", print,
                    finding->path, finding->line);
    else if (finding->verdict == BEO_HOST_CHANGED)
        beo_ssh_end(session, BEO_SSH_REFUSED,
                    "its host key has changed: it shows %s, not the key at %s:%zu. If the node "
                    "was reinstalled, run: ssh-keygen -f %s -R '%s'",
                    print, finding->path, finding->line, finding->path, finding->name);
    else if (finding->verdict == BEO_HOST_OTHER_TYPE)
        beo_ssh_end(session, BEO_SSH_REFUSED,
                    "it shows an %s host key, but %s:%zu has another type, which the node has "
                    "dropped or libssh2 %s cannot check (1.10 cannot check RSA). To record its "
                    "other keys, run: ssh -o UpdateHostKeys=yes %s true",
                    info->host_key_type, finding->path, finding->line, libssh2_version(0),
                    info->name);
    else
        beo_ssh_end(
            session, BEO_SSH_REFUSED,
            "its host key is unknown (%s)%s; if it is right, run again with --accept-new", print,
            finding->verdict == BEO_HOST_CERTIFIED ? ", and libssh2 cannot check host certificates"
                                                   : "");
    free(print);
}

static bool meet_newcomer(struct beo_ssh_session *session, const struct records *records,
                          const struct beo_host_finding *finding)
{
    struct beo_ssh *ssh = session->ssh;
    const struct beo_ssh_settings *settings = &session->login->settings;
    const char *policy = beo_ssh_setting(settings, BEO_SSH_STRICT_HOST_KEY_CHECKING, "ask");
    if (ssh->options.accept_new || strcasecmp(policy, "accept-new") == 0 ||
        !beo_ssh_setting_on(settings, BEO_SSH_STRICT_HOST_KEY_CHECKING, true))
        return trust(session, records);
    if (strcasecmp(policy, "ask") == 0 && !session->batch && records->file_count > 0 &&
        beo_asker_available(false)) {
        *BEO_APPEND(ssh->newcomers, ssh->newcomer_count) = session;
        beo_ssh_park(session, NULL);
    } else {
        refuse(session, finding);
    }
    return false;
}

static bool verify(struct beo_ssh_session *session)
{
    struct records records;
    find_records(session, &records);
    struct beo_host_finding finding = consult(&records, &session->info);
    bool trusted = finding.verdict == BEO_HOST_KNOWN;
    if (!trusted && finding.verdict <= BEO_HOST_CERTIFIED && *records.unreadable.text) {
        beo_ssh_end(session, BEO_SSH_REFUSED, "cannot check its host key: %s",
                    records.unreadable.text);
    } else if (finding.verdict <= BEO_HOST_CERTIFIED) {
        trusted = meet_newcomer(session, &records, &finding);
    } else if (finding.verdict == BEO_HOST_OTHER_TYPE && !session->login->types_complete) {
        session->login->needs_all_types = true;
        beo_ssh_redial(session, 0);
    } else if (!trusted) {
        refuse(session, &finding);
    }
    free_records(&records);
    return trusted;
}

static bool is_newcomer(const struct beo_ssh_session *session)
{
    return session->stage == STAGE_PARKED && !session->login->awaited;
}

char *beo_ssh_newcomers_prompt(struct beo_ssh *ssh)
{
    struct beo_buffer prompt = {0};
    struct beo_list names = {0};
    beo_buffer_puts(&prompt, "These hosts are new. Their keys are:\n");
    for (size_t i = 0; i < ssh->newcomer_count; i++) {
        const struct beo_ssh_info *info = &ssh->newcomers[i]->info;
        if (!is_newcomer(ssh->newcomers[i]))
            continue;
        char *print = beo_host_key_fingerprint(info->host_key);
        beo_buffer_printf(&prompt, "  %s  %s  %s\n", print, info->host_key_type, info->name);
        beo_list_add(&names, info->name);
        free(print);
    }
    ssh->newcomers_shown = ssh->newcomer_count;
    char *folded = beo_nodeset_fold(names.items, names.count);
    beo_buffer_printf(&prompt, "Trust %s from now on? (yes/no) ", folded);
    free(folded);
    beo_list_free(&names);
    return beo_buffer_take(&prompt);
}

/* The session logs in afresh, and so is checked against what was shown and recorded. */
static void welcome(struct beo_ssh_session *session)
{
    struct records records;
    find_records(session, &records);
    if (consult(&records, &session->info).verdict > BEO_HOST_CERTIFIED || trust(session, &records))
        beo_ssh_set_stage(session, STAGE_QUEUED);
    free_records(&records);
}

void beo_ssh_newcomers_answered(struct beo_ssh *ssh, const char *answer)
{
    bool yes = answer && (strcasecmp(answer, "yes") == 0 || strcasecmp(answer, "y") == 0);
    size_t shown = ssh->newcomers_shown;
    for (size_t i = 0; i < shown; i++) {
        struct beo_ssh_session *session = ssh->newcomers[i];
        if (is_newcomer(session) && yes)
            welcome(session);
        else if (is_newcomer(session))
            beo_ssh_end(session, BEO_SSH_REFUSED, "its host key was not trusted");
    }
    ssh->newcomer_count -= shown;
    memmove(ssh->newcomers, ssh->newcomers + shown, ssh->newcomer_count * sizeof *ssh->newcomers);
}

/* ---- The handshake ---- */

/* Types that are on record go first: a host known by one key must not be asked for another. */
static char *host_key_order(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    struct records records;
    struct beo_list recorded = {0};
    struct beo_list order = {0};
    find_records(session, &records);
    login->types_complete = true;
    for (size_t i = 0; i < records.file_count; i++)
        for (size_t n = 0; n < records.names.count; n++)
            login->types_complete &= beo_known_hosts_types(records.files[i], records.names.items[n],
                                                           !login->needs_all_types, &recorded);
    for (int wanted = 1; wanted >= 0; wanted--)
        for (size_t i = 0; i < BEO_COUNT(host_keys); i++)
            if (beo_list_has(&recorded, host_keys[i].type) == wanted)
                beo_list_add(&order, host_keys[i].algorithms);
    char *joined = beo_list_join(&order, ",");
    beo_list_free(&order);
    beo_list_free(&recorded);
    free_records(&records);
    return joined;
}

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
    char *order = host_key_order(session);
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
    if (!verify(session))
        return;
    login->deadline = beo_monotonic_seconds() + fmax(login->timeout_s, AUTH_TIMEOUT_S);
    login->auth_stage = AUTH_LIST;
    beo_ssh_set_stage(session, STAGE_AUTHENTICATING);
}
