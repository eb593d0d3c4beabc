/* The link is down (no socket), dialling, greeting, or accepted. Each state but the last has a
 * deadline. Ticks go on through all of them. */
#include "agents/link.h"

#include "agents/net.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#define DIAL_MS 4000
#define GREETING_MS 60000 /* thousands of nodes may be in line */
#define SILENCE_MS 10000  /* unacknowledged for this long, the connection is dead */
#define RETRY_MS_LEAST 200U
#define RETRY_MS_MOST 2000U
#define UNSENT_MAX (2U << 20)

struct link {
    const struct beo_agent_config *config;
    struct beo_reporter *reporter;
    int fd;
    bool dialling;
    uint64_t deadline_ms; /* while down, when to dial */
    unsigned retry_ms;
    struct beo_buffer out;
    const char *told; /* the kind of trouble last printed; NULL while all is well */
};

static const char refused[] = "it does not accept this node's id and key; run beo bootstrap";
static const char unreachable[] = "unreachable";

/* An outage is told once, however its symptoms vary. cause is NULL when it is over. */
static void tell(struct link *link, const char *cause)
{
    const char *kind = !cause || cause == refused ? cause : unreachable;
    if (kind == link->told)
        return;
    link->told = kind;
    fprintf(stderr, "beo-agent: monitor at %s port %u: %s\n", link->config->address,
            link->config->port, cause ? cause : "connected");
}

static void hang_up(struct link *link, uint64_t now_ms, const char *cause)
{
    tell(link, cause);
    if (beo_reporter_accepted(link->reporter))
        link->retry_ms = RETRY_MS_LEAST;
    if (link->fd >= 0)
        close(link->fd);
    link->fd = -1;
    link->dialling = false;
    beo_buffer_free(&link->out);
    beo_reporter_disconnected(link->reporter);
    /* At random, so that a whole cluster does not return in the same instant. */
    link->deadline_ms = now_ms + link->retry_ms / 2 + randombytes_uniform(link->retry_ms);
    if (link->retry_ms < RETRY_MS_MOST)
        link->retry_ms += RETRY_MS_LEAST / 2;
}

static void dial(struct link *link, uint64_t now_ms)
{
    link->fd = beo_net_dial(link->config->address, link->config->port);
    if (link->fd < 0) {
        hang_up(link, now_ms, strerror(errno));
        return;
    }
    link->dialling = true;
    link->deadline_ms = now_ms + DIAL_MS;
}

static void finish_dialling(struct link *link, uint64_t now_ms)
{
    int cause = beo_net_dial_result(link->fd);
    if (cause != 0) {
        hang_up(link, now_ms, strerror(cause));
        return;
    }
    setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(link->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENCE_MS}, sizeof(int));
    link->dialling = false;
    link->deadline_ms = now_ms + GREETING_MS;
    beo_reporter_connected(link->reporter, &link->out);
}

static void receive(struct link *link, uint64_t now_ms)
{
    char bytes[512];
    struct beo_error err;
    ssize_t got = recv(link->fd, bytes, sizeof bytes, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0 && !beo_reporter_accepted(link->reporter))
        hang_up(link, now_ms, refused);
    else if (got <= 0)
        hang_up(link, now_ms, got < 0 ? strerror(errno) : "it closed the connection");
    else if (beo_reporter_receive(link->reporter, bytes, (size_t)got, now_ms, &link->out, &err) < 0)
        hang_up(link, now_ms, err.text);
    else if (beo_reporter_accepted(link->reporter))
        tell(link, NULL);
}

static void flush(struct link *link, uint64_t now_ms)
{
    ssize_t sent = send(link->fd, link->out.data, link->out.length, MSG_NOSIGNAL);
    if (sent >= 0)
        beo_buffer_consume(&link->out, (size_t)sent);
    else if (errno != EAGAIN && errno != EINTR)
        hang_up(link, now_ms, strerror(errno));
    else if (link->out.length > UNSENT_MAX)
        hang_up(link, now_ms, "it does not read");
}

/* Does what is due, and returns when the next thing will be. */
static uint64_t keep_time(struct link *link, uint64_t now_ms)
{
    if (now_ms >= beo_reporter_next_tick(link->reporter))
        beo_reporter_tick(link->reporter, now_ms, &link->out);
    if (link->out.length > 0)
        flush(link, now_ms);
    uint64_t tick_ms = beo_reporter_next_tick(link->reporter);
    if (beo_reporter_accepted(link->reporter))
        return tick_ms;
    if (now_ms >= link->deadline_ms && link->fd < 0)
        dial(link, now_ms);
    else if (now_ms >= link->deadline_ms)
        hang_up(link, now_ms, "no answer");
    return tick_ms < link->deadline_ms ? tick_ms : link->deadline_ms;
}

_Noreturn void beo_link_run(const struct beo_agent_config *config, struct beo_reporter *reporter)
{
    struct link link = {
        .config = config, .reporter = reporter, .fd = -1, .retry_ms = RETRY_MS_LEAST};
    for (;;) {
        uint64_t wake_ms = keep_time(&link, beo_boot_ms());
        uint64_t now_ms = beo_boot_ms();
        bool writing = link.dialling || link.out.length > 0;
        struct pollfd watch = {.fd = link.fd, .events = writing ? POLLIN | POLLOUT : POLLIN};
        if (poll(&watch, 1, wake_ms > now_ms ? (int)(wake_ms - now_ms) : 0) <= 0)
            continue;
        if (link.dialling)
            finish_dialling(&link, beo_boot_ms());
        else if (watch.revents & ~POLLOUT)
            receive(&link, beo_boot_ms());
    }
}
