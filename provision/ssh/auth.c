/* auth.c - prove who we are: each key once, then the password once. Nothing is tried twice, since
 * servers lock out an address or an account that keeps failing. */
#include "common/text.h"
#include "common/units.h"
#include "provision/ssh/internal.h"

#include <string.h>

enum attempt {
    WAITING,
    MOVED_ON,
    LEFT, /* logged in, or disconnected */
};

static bool offers_method(const struct beo_ssh_login *login, const char *method)
{
    return login->methods && strstr(login->methods, method);
}

static bool offers_password(const struct beo_ssh_login *login)
{
    return offers_method(login, "password") || offers_method(login, "keyboard-interactive");
}

static enum attempt succeed(struct beo_ssh_session *session)
{
    session->info.state = BEO_SSH_OK;
    session->ssh->logins_done++;
    if (session->hop) { /* what is known of the connection is not true of the node */
        session->info.used_jump = true;
        beo_replace(&session->info.peer_address, NULL);
        beo_replace(&session->info.local_address, NULL);
    }
    if (session->hop_user)
        beo_replace(&session->info.user, session->hop_user);
    beo_ssh_set_stage(session, STAGE_OPEN);
    return LEFT;
}

static enum attempt refuse(struct beo_ssh_session *session)
{
    const struct beo_ssh_login *login = session->login;
    const char *user = session->info.user;
    if (login->password_sent) {
        beo_ssh_end(session, BEO_SSH_REFUSED, "login as %s refused: %s", user,
                    login->hint                 ? login->hint
                    : strcmp(user, "root") == 0 ? "wrong password, or sshd allows root none "
                                                  "(PermitRootLogin); try another user with -l"
                                                : "wrong password");
        return LEFT;
    }
    const char *next = offers_password(login)
                           ? "name a key with -i or a user with -l, or give a password (--ask-pass)"
                       : offers_method(login, "publickey")
                           ? "it takes no password, so name a key with -i or a user with -l"
                           : "it takes neither keys nor passwords, the only methods of libssh2";
    beo_ssh_end(session, BEO_SSH_REFUSED, "login as %s refused: %s; %s", user,
                login->offer_count > 0 ? "no key was accepted" : "there is no key to offer",
                login->hint ? login->hint : next);
    return LEFT;
}

static enum attempt list_methods(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    const char *user = session->info.user;
    const char *methods = libssh2_userauth_list(session->library, user, (unsigned)strlen(user));
    if (libssh2_userauth_authenticated(session->library))
        return succeed(session);
    if (!methods) {
        beo_ssh_checked(session, libssh2_session_last_errno(session->library));
        return WAITING;
    }
    beo_replace(&login->methods, methods);
    if (login->auth_stage == AUTH_LIST && !login->offers && offers_method(login, "publickey") &&
        beo_ssh_setting_on(&login->settings, BEO_SSH_PUBKEY_AUTHENTICATION, true))
        beo_ssh_gather_offers(session);
    login->first_offer = login->auth_stage == AUTH_LIST ? login->next_offer : login->first_offer;
    login->auth_stage++;
    return MOVED_ON;
}

/* ---- Keys ---- */

struct signing {
    struct beo_ssh_login *login;
    const struct beo_ssh_offer *offer;
    bool accepted; /* the server would take this key */
};

/* The algorithm is part of what is signed (RFC 4252, section 7). */
static struct beo_blob algorithm_in(struct beo_blob request)
{
    beo_blob_string(&request); /* the session */
    beo_blob_bytes(&request, 1);
    for (int i = 0; i < 3; i++) /* the user, the service and the method */
        beo_blob_string(&request);
    beo_blob_bytes(&request, 1);
    struct beo_blob algorithm = beo_blob_string(&request);
    const unsigned char *suffix = memmem(algorithm.data, algorithm.length, "-cert-", 6);
    return suffix ? beo_blob_bytes(&algorithm, (size_t)(suffix - algorithm.data)) : algorithm;
}

static int sign(LIBSSH2_SESSION *library, unsigned char **signature, size_t *signature_length,
                const unsigned char *data, size_t data_length, void **abstract)
{
    (void)library;
    struct signing *signing = *abstract;
    const struct beo_ssh_offer *offer = signing->offer;
    struct beo_blob request = {data, data_length};
    struct beo_buffer made = {0};
    int result = -1;
    signing->accepted = true;
    if (offer->agent)
        result = beo_key_agent_sign(offer->agent, beo_blob_of(&offer->agent_blob),
                                    algorithm_in(request), request, &made);
    else if (offer->file->key.private_key)
        result = beo_key_sign(&offer->file->key, algorithm_in(request), request, &made);
    if (result < 0) {
        beo_buffer_free(&made);
        return -1;
    }
    signing->login->has_signed = true;
    *signature = (unsigned char *)made.data;
    *signature_length = made.length;
    return 0;
}

/* libssh2 1.10 takes the algorithm from the key's type, and "ssh-rsa" would mean SHA-1. */
static int offer_key(struct beo_ssh_session *session, struct signing *signing)
{
    struct beo_blob rest = beo_blob_of(&signing->offer->blob);
    struct beo_blob type = beo_blob_string(&rest);
    struct beo_buffer shown = {0};
    if (beo_blob_is(type, "ssh-rsa"))
        beo_blob_add_text(&shown, "rsa-sha2-256");
    else
        beo_blob_add_string(&shown, type.data, type.length);
    beo_buffer_add(&shown, rest.data, rest.length);
    void *abstract = signing;
    int result =
        libssh2_userauth_publickey(session->library, session->info.user,
                                   (unsigned char *)shown.data, shown.length, sign, &abstract);
    beo_buffer_free(&shown);
    if (result != LIBSSH2_ERROR_EAGAIN && !libssh2_version(LIBSSH2_1_11) &&
        memmem(type.data, type.length, "-cert-", 6))
        beo_ssh_hint(session->login,
                     "Ed25519 and RSA certificates need beo built with libssh2 1.11");
    return result;
}

static enum attempt try_key(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    if (login->next_offer == login->offer_count) {
        login->auth_stage =
            login->maybe_halfway && !offers_password(login) ? AUTH_LIST_AGAIN : AUTH_PASSWORD;
        login->maybe_halfway = false;
        return MOVED_ON;
    }
    const struct beo_ssh_offer *offer = &login->offers[login->next_offer];
    /* A locked PEM file hides even its public half, so there is no asking the server first. */
    struct signing signing = {login, offer, offer->blob.length == 0};
    int result = signing.accepted ? -1 : offer_key(session, &signing);
    if (result == LIBSSH2_ERROR_EAGAIN)
        return WAITING;
    if (result == 0) {
        beo_buffer_set_length(&session->ssh->favourite, 0);
        beo_buffer_add(&session->ssh->favourite, offer->blob.data, offer->blob.length);
        return succeed(session);
    }
    if (signing.accepted && !login->has_signed && offer->agent) {
        beo_ssh_hint(login, "the agent would not sign with the key that the node takes");
    } else if (signing.accepted && !login->has_signed) {
        struct beo_ssh_question *question = beo_ssh_passphrase(session->ssh, offer->file);
        bool unlocked_since = offer->blob.length == 0 && offer->file->key.private_key;
        if (beo_ssh_want(session, question) || unlocked_since) {
            beo_ssh_drop_offers(login);
            beo_ssh_park(session, question);
            return LEFT;
        }
        beo_ssh_hint(login, "%s needs its passphrase; type it on a terminal, or run: ssh-add %s",
                     offer->file->path, offer->file->path);
    }
    /* Any other failure is a server that has hung up, and must not use up the other keys. */
    session->broken =
        !signing.accepted && !login->has_signed && result != LIBSSH2_ERROR_AUTHENTICATION_FAILED;
    login->maybe_halfway |= login->has_signed;
    login->has_signed = false;
    login->next_offer++;
    return MOVED_ON;
}

/* ---- Passwords ---- */

static void answer_prompts(const char *name, int name_length, const char *instruction,
                           int instruction_length, int count,
                           const LIBSSH2_USERAUTH_KBDINT_PROMPT *prompts,
                           LIBSSH2_USERAUTH_KBDINT_RESPONSE *responses, void **abstract)
{
    (void)name, (void)name_length, (void)instruction, (void)instruction_length;
    struct beo_ssh_login *login = ((struct beo_ssh_session *)*abstract)->login;
    for (int i = 0; i < count; i++) {
        char *prompt =
            beo_strndup(prompts[i].length ? (const char *)prompts[i].text : "", prompts[i].length);
        bool wants_password = !login->password_sent && strcasestr(prompt, "pass");
        if (!wants_password)
            beo_ssh_hint(login, "the node asks \"%.80s\", and beo answers only one password",
                         beo_text_trim(prompt));
        login->password_sent |= wants_password;
        responses[i].text = beo_strdup(wants_password ? login->password : "");
        responses[i].length = (unsigned)strlen(responses[i].text);
        free(prompt);
    }
}

static enum attempt try_password(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    const char *user = session->info.user;
    bool plain = offers_method(login, "password") &&
                 beo_ssh_setting_on(&login->settings, BEO_SSH_PASSWORD_AUTHENTICATION, true);
    if (!plain && !offers_method(login, "keyboard-interactive"))
        return refuse(session);
    if (!login->password) {
        struct beo_ssh_question *question = beo_ssh_password(session, false);
        if (beo_ssh_want(session, question)) {
            beo_ssh_drop_offers(login);
            beo_ssh_park(session, question);
            return LEFT;
        }
        if (!question->answer)
            return refuse(session);
        login->password = question->answer;
        login->password_sent = plain;
        beo_replace(&login->hint, NULL);
    }
    int result =
        plain ? libssh2_userauth_password(session->library, user, login->password)
              : libssh2_userauth_keyboard_interactive(session->library, user, answer_prompts);
    if (result == LIBSSH2_ERROR_EAGAIN)
        return WAITING;
    if (result == LIBSSH2_ERROR_PASSWORD_EXPIRED)
        beo_ssh_hint(login, "the password has expired; change it with: ssh %s", session->info.name);
    session->info.used_password = result == 0;
    return result == 0 ? succeed(session) : refuse(session);
}

void beo_ssh_step_authenticate(struct beo_ssh_session *session)
{
    static enum attempt (*const attempts[])(struct beo_ssh_session *) = {
        [AUTH_LIST] = list_methods,
        [AUTH_KEYS] = try_key,
        [AUTH_LIST_AGAIN] = list_methods,
        [AUTH_PASSWORD] = try_password,
    };
    struct beo_ssh_login *login = session->login;
    enum attempt attempt;
    do
        attempt = attempts[login->auth_stage](session);
    while (attempt == MOVED_ON && !session->broken);
    if (attempt == LEFT)
        return;
    if (!session->broken && !session->link->ended) {
        if (beo_monotonic_seconds() >= login->deadline)
            beo_ssh_end(session, BEO_SSH_UNREACHABLE, "sshd stopped answering during the login");
    } else if (login->next_offer > login->first_offer && !login->password_sent) {
        /* MaxAuthTries has run out. A new connection goes on with what is left. */
        login->first_offer = login->next_offer;
        login->password = NULL;
        beo_ssh_redial(session, 0);
    } else if (login->auth_stage == AUTH_LIST) {
        beo_ssh_end(session, BEO_SSH_REFUSED, "sshd hung up on user %s", session->info.user);
    } else {
        refuse(session);
    }
}
