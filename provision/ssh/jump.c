/* jump.c - ProxyJump. All nodes behind a jump host share one session to it. Each gets a tunnel: a
 * forwarding channel joined to a socket pair, whose other end the node's session uses as if it
 * were a TCP connection. */
#include "common/text.h"
#include "common/units.h"
#include "provision/ssh/internal.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEPTH 8
/* libssh2 opens one channel at a time. When a dead node holds that up, the rest move on to a new
 * session. */
#define STALL_S 1.0

struct beo_ssh_tunnel {
    LIST_ENTRY(beo_ssh_tunnel) in_jump;
    struct beo_ssh_session *client;
    char *host;
    int port;
    LIBSSH2_CHANNEL *channel;
    struct beo_link *link;
    struct beo_buffer upward; /* read from the client, and not yet taken by the channel */
};

struct beo_ssh_jump {
    char *hops;    /* as in ProxyJump; this is the last of them */
    char *earlier; /* the others, or NULL */
    char *port;
    int depth;
    LIST_HEAD(, beo_ssh_tunnel) tunnels;
    struct beo_ssh_tunnel *opening;
    double opening_since;
    bool stalled;
};

/* A hop is [ssh://][USER@]HOST[:PORT], and HOST may be in brackets. */
static struct beo_ssh_session *add_jump(struct beo_ssh *ssh, const char *hops, int depth)
{
    struct beo_ssh_jump *jump = beo_alloc(1, sizeof *jump);
    const char *comma = strrchr(hops, ',');
    jump->hops = beo_strdup(hops);
    jump->earlier = comma ? beo_strndup(hops, (size_t)(comma - hops)) : NULL;
    jump->depth = depth;

    char *hop = beo_strdup(comma ? comma + 1 : hops);
    char *user = hop + (beo_text_starts(hop, "ssh://") ? strlen("ssh://") : 0);
    char *at = strrchr(user, '@');
    char *host = at ? at + 1 : user;
    if (at)
        *at = '\0';
    char *end = *host == '[' ? strchrnul(++host, ']') : strchrnul(host, ':');
    const char *colon = strchr(end, ':');
    jump->port = beo_strdup(colon ? colon + 1 : NULL);
    *end = '\0';
    struct beo_ssh_session *session = beo_ssh_add(ssh, host, NULL, at ? user : NULL);
    free(hop);
    session->jump = jump;
    *BEO_APPEND(ssh->jumps, ssh->jump_count) = session;
    beo_ssh_open(session, NULL, NULL);
    return session;
}

void beo_ssh_jump_settings(const struct beo_ssh_jump *jump, struct beo_ssh_settings *settings)
{
    if (jump->port)
        beo_list_add(&settings->values[BEO_SSH_PORT], jump->port);
    if (jump->earlier)
        beo_list_add(&settings->values[BEO_SSH_PROXY_JUMP], jump->earlier);
}

static struct beo_ssh_session *find_jump(struct beo_ssh *ssh, const char *hops, int depth)
{
    for (size_t i = ssh->jump_count; i-- > 0;) {
        struct beo_ssh_session *session = ssh->jumps[i];
        enum beo_ssh_outcome state = session->info.state;
        if (session->jump->depth == depth && strcmp(session->jump->hops, hops) == 0 &&
            !session->jump->stalled && state != BEO_SSH_LOST && state != BEO_SSH_CANCELLED)
            return session;
    }
    return add_jump(ssh, hops, depth);
}

static int add_tunnel(struct beo_ssh_session *via, struct beo_ssh_session *client)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        beo_ssh_end(client, BEO_SSH_UNREACHABLE, "make a tunnel: %s", strerror(errno));
        return -1;
    }
    struct beo_ssh_tunnel *tunnel = beo_alloc(1, sizeof *tunnel);
    tunnel->client = client;
    tunnel->host = beo_strdup(client->info.host);
    tunnel->port = client->info.port;
    tunnel->link = beo_link_create(via->ssh->loop, ends[0], beo_ssh_wake, via);
    LIST_INSERT_HEAD(&via->jump->tunnels, tunnel, in_jump);
    via->jump->opening = client->login->tunnel = tunnel;
    via->jump->opening_since = beo_monotonic_seconds();
    beo_ssh_wake(via);
    return ends[1];
}

int beo_ssh_jump_dial(struct beo_ssh_session *session, const char *hops)
{
    int depth = session->jump ? session->jump->depth + 1 : 0;
    if (depth > MAX_DEPTH) {
        beo_ssh_end(session, BEO_SSH_UNREACHABLE,
                    "ProxyJump goes in a circle; give the jump host \"ProxyJump none\"");
        return -1;
    }
    char *expanded = beo_ssh_expand(&session->login->settings, hops, false);
    struct beo_ssh_session *via = find_jump(session->ssh, expanded, depth);
    free(expanded);
    if (via->stage == STAGE_ENDED && beo_text_equal(via->info.name, session->info.name))
        beo_ssh_end(session, via->info.state, "%s", via->info.why);
    else if (via->stage == STAGE_ENDED)
        beo_ssh_end(session, via->info.state, "jump host %s: %s", via->info.name, via->info.why);
    else if (via->stage == STAGE_OPEN && !via->jump->opening)
        return add_tunnel(via, session);
    return -1;
}

static void drop_tunnel(struct beo_ssh_tunnel *tunnel)
{
    LIST_REMOVE(tunnel, in_jump);
    beo_link_destroy(tunnel->link);
    beo_buffer_free(&tunnel->upward);
    free(tunnel->host);
    free(tunnel);
}

void beo_ssh_jump_drop_tunnels(struct beo_ssh_session *session)
{
    while (!LIST_EMPTY(&session->jump->tunnels))
        drop_tunnel(LIST_FIRST(&session->jump->tunnels));
    session->jump->opening = NULL;
}

void beo_ssh_jump_free(struct beo_ssh_jump *jump)
{
    if (!jump)
        return;
    free(jump->hops);
    free(jump->earlier);
    free(jump->port);
    free(jump);
}

static void open_tunnel(struct beo_ssh_session *via)
{
    struct beo_ssh_jump *jump = via->jump;
    struct beo_ssh_tunnel *tunnel = jump->opening;
    tunnel->channel = libssh2_channel_direct_tcpip(via->library, tunnel->host, tunnel->port);
    if (!tunnel->channel && libssh2_session_last_errno(via->library) == LIBSSH2_ERROR_EAGAIN) {
        if (beo_monotonic_seconds() < jump->opening_since + STALL_S) {
            beo_ssh_wake_at(via, jump->opening_since + STALL_S);
        } else if (!jump->stalled) {
            jump->stalled = true;
            beo_ssh_wake_waiting(via->ssh);
        }
        return;
    }
    jump->opening = NULL;
    beo_ssh_wake_waiting(via->ssh);
    if (tunnel->channel)
        return;
    struct beo_ssh_session *client = tunnel->client;
    const char *cause = beo_ssh_library_error(via);
    if (client->login && client->login->tunnel == tunnel)
        beo_ssh_end(client, BEO_SSH_UNREACHABLE, "jump host %s cannot connect to %s port %d: %s",
                    via->info.name, tunnel->host, tunnel->port,
                    strstr(cause, "prohibited") ? "its sshd forbids forwarding" : cause);
    drop_tunnel(tunnel);
}

/* Returns false when the tunnel has ended. */
static bool carry(struct beo_ssh_session *via, struct beo_ssh_tunnel *tunnel)
{
    struct beo_link *link = tunnel->link;
    char bytes[32768];
    beo_link_flush(link);
    ssize_t moved;
    do { /* a read of nothing still serves the session */
        moved = libssh2_channel_read(tunnel->channel, bytes,
                                     link->out.length < BEO_LINK_FULL ? sizeof bytes : 0);
        if (beo_ssh_checked(via, moved) > 0)
            beo_buffer_add(&link->out, bytes, (size_t)moved);
    } while (moved > 0);

    while (via->link->out.length < BEO_LINK_FULL) {
        if (tunnel->upward.length == 0)
            beo_buffer_add(&tunnel->upward, bytes, beo_link_read(link, bytes, sizeof bytes));
        if (tunnel->upward.length == 0)
            break;
        moved = libssh2_channel_write(tunnel->channel, tunnel->upward.data, tunnel->upward.length);
        if (beo_ssh_checked(via, moved) <= 0)
            break;
        beo_buffer_consume(&tunnel->upward, (size_t)moved);
        beo_ssh_wake(via);
    }
    bool was_full = link->out.length >= BEO_LINK_FULL;
    beo_link_wait(link);
    if (was_full && link->out.length < BEO_LINK_FULL)
        beo_ssh_wake(via);
    return !link->ended && (link->out.length > 0 || libssh2_channel_eof(tunnel->channel) == 0);
}

void beo_ssh_step_tunnels(struct beo_ssh_session *session)
{
    if (session->jump->opening)
        open_tunnel(session);
    struct beo_ssh_tunnel *next;
    for (struct beo_ssh_tunnel *each = LIST_FIRST(&session->jump->tunnels); each; each = next) {
        next = LIST_NEXT(each, in_jump);
        if (each->channel && !carry(session, each)) {
            beo_ssh_discard_channel(session, each->channel);
            drop_tunnel(each);
        }
    }
    beo_ssh_sweep_discarded(session);
}
