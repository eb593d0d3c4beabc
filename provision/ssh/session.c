/* session.c - a session is queued, configured, dialled, shaken hands with, authenticated, and open.
 * When a login needs an answer from the user, the session disconnects and is parked, so that it
 * holds none of the server's few places for logins; afterwards it queues again. */
#include "common/text.h"
#include "common/units.h"
#include "provision/ssh/internal.h"

#include <errno.h>
#include <string.h>

#if LIBSSH2_VERSION_NUM >= 0x010b01
#define SET_CALLBACK(library, type, function) \
    libssh2_session_callback_set2(library, type, (libssh2_cb_generic *)(function))
#else
#define SET_CALLBACK(library, type, function) \
    libssh2_session_callback_set(library, type, (void *)(function))
#endif

struct beo_ssh_session *beo_ssh_add(struct beo_ssh *ssh, const char *name, const char *address,
                                    const char *user)
{
    struct beo_ssh_session *session = beo_alloc(1, sizeof *session);
    session->ssh = ssh;
    session->info.name = beo_strdup(name);
    session->server = beo_strdup(name);
    session->address = beo_strdup(address);
    session->user = beo_strdup(user);
    TAILQ_INIT(&session->runs);
    return *BEO_APPEND(ssh->sessions, ssh->session_count) = session;
}

struct beo_ssh_session *beo_ssh_add_behind(struct beo_ssh_session *gate, const char *name,
                                           const char *address, const char *user)
{
    struct beo_ssh_session *session =
        beo_ssh_add(gate->ssh, gate->server, gate->address, gate->user);
    beo_ssh_relabel(session, name);
    session->hop = beo_strdup(address ? address : name);
    session->hop_user = beo_strdup(user);
    return session;
}

void beo_ssh_relabel(struct beo_ssh_session *session, const char *name)
{
    beo_replace(&session->info.name, name);
}

const struct beo_ssh_info *beo_ssh_info(const struct beo_ssh_session *session)
{
    return &session->info;
}

struct beo_ssh *beo_ssh_of(const struct beo_ssh_session *session)
{
    return session->ssh;
}

static void clear_info(struct beo_ssh_info *info)
{
    free(info->why);
    free(info->user);
    free(info->host);
    free(info->peer_address);
    free(info->local_address);
    free(info->host_key_type);
    free(info->host_key);
    *info = (struct beo_ssh_info){.name = info->name};
}

void beo_ssh_session_free(struct beo_ssh_session *session)
{
    clear_info(&session->info);
    beo_ssh_jump_free(session->jump);
    free(session->info.name);
    free(session->server);
    free(session->hop);
    free(session->hop_user);
    free(session->address);
    free(session->user);
    free(session);
}

void beo_ssh_open(struct beo_ssh_session *session,
                  void (*on_open)(struct beo_ssh_session *session, void *context), void *context)
{
    if (on_open) {
        if (!session->on_open)
            beo_ssh_promise(session->ssh);
        session->on_open = on_open;
        session->open_context = context;
    }
    session->closing = false;
    if (session->stage == STAGE_UNUSED || session->stage == STAGE_ENDED) {
        clear_info(&session->info);
        beo_ssh_set_stage(session, STAGE_QUEUED);
    }
    beo_ssh_wake(session);
}

void beo_ssh_close(struct beo_ssh_session *session)
{
    if (session->stage == STAGE_ENDED)
        return;
    session->closing = true;
    beo_ssh_cancel_runs(session);
    beo_ssh_wake(session);
}

/* ---- libssh2 ---- */

static ssize_t library_send(libssh2_socket_t fd, const void *bytes, size_t length, int flags,
                            void **abstract)
{
    (void)fd, (void)flags;
    struct beo_ssh_session *session = *abstract;
    beo_buffer_add(&session->link->out, bytes, length);
    return (ssize_t)length;
}

/* The end of the link is hidden from libssh2, which would fail and keep what it has buffered. */
static ssize_t library_receive(libssh2_socket_t fd, void *bytes, size_t length, int flags,
                               void **abstract)
{
    (void)fd, (void)flags;
    struct beo_ssh_session *session = *abstract;
    if (session->broken)
        return -ECONNRESET;
    size_t got = beo_link_read(session->link, bytes, length);
    return got > 0 ? (ssize_t)got : -EAGAIN;
}

void beo_ssh_start_library(struct beo_ssh_session *session)
{
    session->library = libssh2_session_init_ex(NULL, NULL, NULL, session);
    if (!session->library)
        abort();
    libssh2_session_set_blocking(session->library, 0);
    SET_CALLBACK(session->library, LIBSSH2_CALLBACK_SEND, library_send);
    SET_CALLBACK(session->library, LIBSSH2_CALLBACK_RECV, library_receive);
}

ssize_t beo_ssh_checked(struct beo_ssh_session *session, ssize_t result)
{
    if (result < 0 && result != LIBSSH2_ERROR_EAGAIN)
        session->broken = true;
    return result;
}

const char *beo_ssh_library_error(struct beo_ssh_session *session)
{
    char *text = "";
    libssh2_session_last_error(session->library, &text, NULL, 0);
    return text;
}

static void stop_library(struct beo_ssh_session *session)
{
    if (session->stage > STAGE_HANDSHAKE && !session->broken) {
        libssh2_session_disconnect(session->library, "done");
        beo_link_flush(session->link);
    }
    session->broken = true;
    /* A key exchange frees its state only by failing. */
    if (session->stage == STAGE_HANDSHAKE && !session->info.host_key &&
        libssh2_session_last_errno(session->library) == LIBSSH2_ERROR_EAGAIN)
        libssh2_session_handshake(session->library, session->link->fd);
    libssh2_session_free(session->library); /* and with it every channel */
    session->library = NULL;
}

/* ---- Ways out ---- */

static void leave_server(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    if (login && login->dials) {
        --*login->dials;
        login->dials = NULL;
        beo_ssh_wake_waiting(session->ssh);
    }
}

static void disconnect(struct beo_ssh_session *session)
{
    if (session->jump)
        beo_ssh_jump_drop_tunnels(session);
    if (session->library)
        stop_library(session);
    beo_link_destroy(session->link);
    session->link = NULL;
    session->spare = NULL;
    free(session->discarded);
    session->discarded = NULL;
    session->discarded_count = 0;
    session->open_failures = session->probes = 0;
    session->broken = session->opening = false;
    leave_server(session);
    if (session->login) {
        session->login->tunnel = NULL;
        beo_buffer_free(&session->login->addresses);
    }
}

static void end_login(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    if (!login)
        return;
    leave_server(session);
    beo_ssh_forget_helper(login);
    beo_ssh_drop_offers(login);
    beo_ssh_settings_free(&login->settings);
    beo_buffer_free(&login->addresses);
    free(login->methods);
    free(login->hint);
    free(login);
    session->login = NULL;
}

void beo_ssh_end(struct beo_ssh_session *session, enum beo_ssh_outcome outcome, const char *format,
                 ...)
{
    va_list args;
    va_start(args, format);
    char *why = beo_text_clean(beo_vformat(format, args), false);
    va_end(args);
    disconnect(session);
    end_login(session);
    free(session->info.why);
    session->info.why = why;
    session->info.state = outcome;
    session->closing = false;
    beo_ssh_set_stage(session, STAGE_ENDED);
}

void beo_ssh_park(struct beo_ssh_session *session, struct beo_ssh_question *question)
{
    disconnect(session);
    session->login->awaited = question;
    beo_ssh_set_stage(session, STAGE_PARKED);
}

void beo_ssh_redial(struct beo_ssh_session *session, double after_s)
{
    disconnect(session);
    session->login->deadline = beo_monotonic_seconds() + after_s;
    beo_ssh_set_stage(session, STAGE_RESTING);
}

/* ---- Stepping ---- */

static void step_parked(struct beo_ssh_session *session)
{
    struct beo_ssh_question *awaited = session->login->awaited;
    if (awaited && awaited->state != QUESTION_WANTED)
        beo_ssh_set_stage(session, STAGE_QUEUED);
}

static void step_resting(struct beo_ssh_session *session)
{
    if (beo_monotonic_seconds() >= session->login->deadline)
        beo_ssh_set_stage(session, STAGE_WAITING);
}

static void step_open(struct beo_ssh_session *session)
{
    struct beo_link *link = session->link;
    uint64_t received = link->received;
    bool had_ended = link->ended;
    beo_link_flush(link);
    if (session->jump)
        beo_ssh_step_tunnels(session);
    else
        beo_ssh_step_channels(session);
    if (link->received != received)
        session->heard_at = beo_monotonic_seconds();
    /* Reading for one channel brings in data for the others, and no socket will say so. */
    if (link->received != received || link->ended != had_ended)
        beo_ssh_wake(session);
    else if (link->ended)
        beo_ssh_end(session, BEO_SSH_LOST, "connection lost: %s",
                    link->error ? strerror(link->error) : "closed by the node");
    else if (session->broken)
        beo_ssh_end(session, BEO_SSH_LOST, "connection lost: %s", beo_ssh_library_error(session));
    else if (beo_ssh_has_no_pulse(session))
        beo_ssh_end(session, BEO_SSH_LOST, "connection lost: no answer for a minute");
}

static void (*const steps[STAGE_ENDED + 1])(struct beo_ssh_session *) = {
    [STAGE_PARKED] = step_parked,
    [STAGE_CONFIGURING] = beo_ssh_step_configure,
    [STAGE_WAITING] = beo_ssh_step_dial,
    [STAGE_RESTING] = step_resting,
    [STAGE_RESOLVING] = beo_ssh_step_resolve,
    [STAGE_CONNECTING] = beo_ssh_step_connect,
    [STAGE_HANDSHAKE] = beo_ssh_step_handshake,
    [STAGE_AUTHENTICATING] = beo_ssh_step_authenticate,
    [STAGE_OPEN] = step_open,
};

void beo_ssh_session_step(struct beo_ssh_session *session)
{
    struct beo_ssh *ssh = session->ssh;
    bool open = session->stage == STAGE_OPEN;
    if (session->closing && (!open || TAILQ_EMPTY(&session->runs)))
        beo_ssh_end(session, BEO_SSH_CANCELLED, "the session was closed");
    else if (ssh->interrupted && session->list && !open)
        beo_ssh_end(session, BEO_SSH_CANCELLED, "interrupted");
    else if (steps[session->stage])
        steps[session->stage](session);

    if (session->link)
        beo_link_wait(session->link);
    if (session->stage == STAGE_OPEN)
        end_login(session);
    else if (session->stage >= STAGE_RESTING && session->login)
        beo_ssh_wake_at(session, session->login->deadline);

    if (session->stage != STAGE_OPEN)
        beo_ssh_settle_runs(session);
    if (session->on_open && session->stage >= STAGE_OPEN) {
        void (*on_open)(struct beo_ssh_session *, void *) = session->on_open;
        session->on_open = NULL;
        on_open(session, session->open_context);
        beo_ssh_promise_kept(ssh);
    }
}
