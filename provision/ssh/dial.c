/* dial.c - from a node's name to a connected socket. */
#include "common/units.h"
#include "provision/ssh/account.h"
#include "provision/ssh/internal.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define LOGINS_PER_SERVER 8 /* stock sshd starts to drop them at 10 */

/* A node that has lost power is noticed after a minute. */
#define KEEPALIVE_INTERVAL_S 10
#define SILENCE_LIMIT_MS 60000

/* ---- ProxyCommand ---- */

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void on_proxy_exit(uv_process_t *process, int64_t status, int signal)
{
    (void)status, (void)signal;
    uv_close((uv_handle_t *)process, free_handle);
}

/* It ends by itself when its input does. It must outlive Ctrl-C, to carry the clean-up. */
static int spawn_proxy(struct beo_ssh_session *session, const char *command, int fd)
{
    char *expanded = beo_ssh_expand(&session->login->settings, command, false);
    struct beo_list argv = {0};
    beo_ssh_account_command(&session->ssh->options.account, &argv);
    beo_list_split(&argv, "sh -c", " ");
    beo_list_addf(&argv, "trap '' INT; exec %s", expanded);
    uv_stdio_container_t streams[] = {{UV_INHERIT_FD, {.fd = fd}},
                                      {UV_INHERIT_FD, {.fd = fd}},
                                      {UV_INHERIT_FD, {.fd = STDERR_FILENO}}};
    uv_process_options_t options = {.file = argv.items[0],
                                    .args = argv.items,
                                    .stdio = streams,
                                    .stdio_count = 3,
                                    .exit_cb = on_proxy_exit};
    uv_process_t *process = beo_alloc(1, sizeof *process);
    int result = uv_spawn(session->ssh->loop, process, &options);
    uv_unref((uv_handle_t *)process);
    if (result < 0)
        on_proxy_exit(process, 0, 0);
    beo_list_free(&argv);
    free(expanded);
    return result;
}

static int dial_proxy(struct beo_ssh_session *session, const char *command)
{
    int ends[2];
    int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -errno : 0;
    if (error == 0) {
        error = spawn_proxy(session, command, ends[1]);
        close(ends[1]);
        if (error == 0)
            return ends[0];
        close(ends[0]);
    }
    beo_ssh_end(session, BEO_SSH_UNREACHABLE, "start ProxyCommand: %s", uv_strerror(error));
    return -1;
}

/* ---- Names ---- */

struct lookup {
    char *host;
    int port;
    int family;
    int fd;
};

static void look_up(const struct lookup *lookup, int flags, struct beo_buffer *addresses)
{
    struct addrinfo hints = {
        .ai_flags = flags, .ai_family = lookup->family, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    char *port = beo_format("%d", lookup->port);
    if (getaddrinfo(lookup->host, port, &hints, &found) == 0) {
        for (const struct addrinfo *each = found; each; each = each->ai_next) {
            struct sockaddr_storage address = {0};
            memcpy(&address, each->ai_addr, each->ai_addrlen);
            beo_buffer_add(addresses, &address, sizeof address);
        }
        freeaddrinfo(found);
    }
    free(port);
}

/* A thread each, since in libuv's small pool a few names that wait for a dead DNS server would
 * time out all the others, and hold up the exit. */
static void *look_up_slowly(void *argument)
{
    struct lookup *lookup = argument;
    struct beo_buffer addresses = {0};
    look_up(lookup, 0, &addresses);
    send(lookup->fd, beo_buffer_text(&addresses), addresses.length, MSG_NOSIGNAL);
    beo_buffer_free(&addresses);
    int fd = lookup->fd;
    free(lookup->host);
    free(lookup);
    close(fd);
    return NULL;
}

static void start_lookup(struct beo_ssh_session *session)
{
    const char *family = beo_ssh_setting(&session->login->settings, BEO_SSH_ADDRESS_FAMILY, "");
    struct lookup wanted = {session->info.host, session->info.port, AF_UNSPEC, -1};
    if (strcasecmp(family, "inet") == 0 || strcasecmp(family, "inet6") == 0)
        wanted.family = strchr(family, '6') ? AF_INET6 : AF_INET;
    look_up(&wanted, AI_NUMERICHOST, &session->login->addresses);
    if (session->login->addresses.length > 0) {
        beo_ssh_set_stage(session, STAGE_CONNECTING);
        return;
    }
    int ends[2];
    int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? errno : 0;
    if (error == 0) {
        session->link = beo_link_create(session->ssh->loop, ends[0], beo_ssh_wake, session);
        struct lookup *lookup = beo_alloc(1, sizeof *lookup);
        *lookup = (struct lookup){beo_strdup(wanted.host), wanted.port, wanted.family, ends[1]};
        pthread_t thread;
        if (pthread_create(&thread, NULL, look_up_slowly, lookup) == 0)
            pthread_detach(thread);
        else
            look_up_slowly(lookup);
        beo_ssh_set_stage(session, STAGE_RESOLVING);
    } else {
        beo_ssh_end(session, BEO_SSH_UNREACHABLE, "look up %s: %s", wanted.host, strerror(error));
    }
}

void beo_ssh_step_resolve(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    char bytes[4096];
    for (size_t got; (got = beo_link_read(session->link, bytes, sizeof bytes)) > 0;)
        beo_buffer_add(&login->addresses, bytes, got);
    if (session->link->ended && login->addresses.length > 0) {
        beo_link_destroy(session->link);
        session->link = NULL;
        beo_ssh_set_stage(session, STAGE_CONNECTING);
    } else if (session->link->ended || beo_monotonic_seconds() >= login->deadline) {
        beo_ssh_end(session, BEO_SSH_UNREACHABLE,
                    "cannot resolve the name %s%s; give its address in the cluster file, "
                    "/etc/hosts or ~/.ssh/config",
                    session->info.host, session->link->ended ? "" : " in time");
    }
}

/* ---- TCP ---- */

static void tune_socket(int fd)
{
    static const int settings[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_INTERVAL_S},
        {IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S},
        {IPPROTO_TCP, TCP_USER_TIMEOUT, SILENCE_LIMIT_MS},
    };
    for (size_t i = 0; i < BEO_COUNT(settings); i++)
        setsockopt(fd, settings[i][0], settings[i][1], &settings[i][2], sizeof(int));
}

/* Returns 0, or the number of the error. */
static int connect_next(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    struct sockaddr_storage address;
    memcpy(&address, login->addresses.data, sizeof address);
    beo_buffer_consume(&login->addresses, sizeof address);
    int fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    tune_socket(fd);
    session->link = beo_link_create(session->ssh->loop, fd, beo_ssh_wake, session);
    session->link->connecting = true;
    login->deadline = beo_monotonic_seconds() + login->timeout_s;
    return connect(fd, (struct sockaddr *)&address, sizeof address) < 0 && errno != EINPROGRESS
               ? errno
               : 0;
}

static void name_end(int fd, bool peer, char **text)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    struct sockaddr *generic = (struct sockaddr *)&address;
    char name[INET6_ADDRSTRLEN];
    if ((peer ? getpeername(fd, generic, &length) : getsockname(fd, generic, &length)) == 0 &&
        uv_ip_name(generic, name, sizeof name) == 0)
        beo_replace(text, name);
}

void beo_ssh_step_connect(struct beo_ssh_session *session)
{
    struct beo_ssh_info *info = &session->info;
    int error = 0;
    if (!session->link)
        error = connect_next(session);
    else if (!session->link->connecting)
        getsockopt(session->link->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    else if (beo_monotonic_seconds() >= session->login->deadline)
        error = ETIMEDOUT;

    if (error != 0 && session->login->addresses.length > 0) {
        beo_link_destroy(session->link);
        session->link = NULL;
        beo_ssh_wake(session);
    } else if (error != 0) {
        beo_ssh_end(session, BEO_SSH_UNREACHABLE, "connect to %s port %d: %s; %s", info->host,
                    info->port, strerror(error),
                    error == ECONNREFUSED ? "is sshd running there?"
                    : error == EMFILE     ? "raise the limit with ulimit -n"
                                          : "is the node on, and on the network?");
    } else if (!session->link->connecting) {
        name_end(session->link->fd, true, &info->peer_address);
        name_end(session->link->fd, false, &info->local_address);
        beo_ssh_set_stage(session, STAGE_HANDSHAKE);
    }
}

/* ---- Choosing the way ---- */

void beo_ssh_step_dial(struct beo_ssh_session *session)
{
    struct beo_ssh_login *login = session->login;
    char *server = beo_format("%s %d", session->info.host, session->info.port);
    void **slot = beo_ssh_map_slot(&session->ssh->dials, server);
    free(server);
    size_t *dials = *slot ? *slot : (*slot = beo_alloc(1, sizeof *dials));
    if (*dials >= LOGINS_PER_SERVER)
        return;

    const char *hops = beo_ssh_setting(&login->settings, BEO_SSH_PROXY_JUMP, NULL);
    const char *command = beo_ssh_setting(&login->settings, BEO_SSH_PROXY_COMMAND, NULL);
    int fd = hops ? beo_ssh_jump_dial(session, hops) : command ? dial_proxy(session, command) : -1;
    session->info.used_jump = hops || command;
    if (session->info.used_jump && fd < 0)
        return;
    ++*(login->dials = dials);
    login->deadline = beo_monotonic_seconds() + login->timeout_s;
    if (fd >= 0) {
        session->link = beo_link_create(session->ssh->loop, fd, beo_ssh_wake, session);
        beo_ssh_set_stage(session, STAGE_HANDSHAKE);
    } else {
        start_lookup(session);
    }
}
