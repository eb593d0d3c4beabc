/* The gateway's loop. It polls by hand because it also runs inside programs, where only libc and
 * libsodium can be counted on. */
#include "bridge/switch.h"

#include "common/units.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TICK_MS 100
#define SHORT_QUEUE (1U << 19)
#define MAX_STRANGERS 256
#define STRANGER_S 5
#define LINGER_S 0.5

struct beo_port *beo_switch_add(struct beo_switch *sw, struct beo_channel *channel, bool member)
{
    struct beo_port *port = beo_alloc(1, sizeof *port);
    *port = (struct beo_port){channel, sw->now, .dialled_cluster = -1, .member = member};
    *BEO_APPEND(sw->ports, sw->port_count) = port;
    return port;
}

static void accept_some(struct beo_switch *sw, size_t most)
{
    const struct beo_gateway *gateway = sw->gateway;
    uint32_t self = BEO_SEAT(gateway->cluster, BEO_GATEWAY_RANK);
    for (; most; most--) {
        int fd = accept4(gateway->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE))
            beo_switch_fail(sw, "%s: too many open files for its ranks; raise ulimit -n",
                            gateway->names->items[gateway->cluster]);
        if (fd < 0)
            return;
        beo_switch_add(sw, beo_channel_open(fd, gateway->key, self, false), false);
    }
}

static void receive(struct beo_switch *sw, struct beo_port *port)
{
    struct beo_frame frame;
    int result = beo_channel_read(port->channel) < 0 ? -1 : 1;
    while (result > 0 && !port->closed && !sw->failed)
        if ((result = beo_channel_next(port->channel, &frame)) > 0)
            beo_switch_take(sw, port, &frame);
    if (result < 0)
        beo_switch_lose(sw, port);
}

/* Ranks always read, so a queue that makes others wait always drains, unless its end is lost. */
static void transmit(struct beo_switch *sw, struct beo_port *port)
{
    struct beo_channel *channel = port->channel;
    if (port->waits_for) {
        channel->in.active_at = sw->now;
        if (port->waits_for->closed || beo_channel_queued(port->waits_for->channel) < SHORT_QUEUE)
            port->waits_for = NULL;
    }
    if (beo_channel_tick(channel, sw->now, sw->gateway->patience_s) < 0 ||
        beo_channel_write(channel) < 0)
        beo_switch_lose(sw, port);
    if (beo_channel_finished(channel) || (!port->member && sw->now - port->opened_at > STRANGER_S))
        port->closed = true;
}

/* A member's port stays, closed, since routes point to it. */
static void drop_strangers(struct beo_switch *sw)
{
    size_t kept = 0;
    for (size_t i = 0; i < sw->port_count; i++) {
        struct beo_port *port = sw->ports[i];
        if (port->member || !port->closed) {
            sw->ports[kept++] = port;
        } else {
            beo_channel_close(port->channel);
            free(port);
        }
    }
    sw->port_count = kept;
}

/* Returns false when there is nothing left to wait for. */
static bool wait_and_receive(struct beo_switch *sw)
{
    size_t count = sw->port_count;
    size_t strangers = 0;
    bool any_open = false;
    struct pollfd *events = beo_alloc(2 * count + 1, sizeof *events);
    struct pollfd *next = events + count;
    int timeout = TICK_MS;
    for (size_t i = 0; i < count; i++) {
        const struct beo_port *port = sw->ports[i];
        const struct beo_channel *channel = port->channel;
        bool reads = !port->closed && !port->waits_for && !channel->bye_heard;
        events[i] = (struct pollfd){reads ? channel->in.fd : -1, POLLIN, 0};
        if (!port->closed && beo_channel_queued(channel))
            *next++ = (struct pollfd){channel->out.fd, POLLOUT, 0};
        if (!port->closed && port->waits_for &&
            beo_channel_queued(port->waits_for->channel) < SHORT_QUEUE)
            timeout = 0;
        strangers += !port->member;
        any_open |= !port->closed;
    }
    *next = (struct pollfd){strangers < MAX_STRANGERS ? sw->gateway->listener : -1, POLLIN, 0};
    bool waits = any_open || !sw->started;
    if (waits && poll(events, (nfds_t)(next + 1 - events), timeout) < 0 && errno != EINTR)
        beo_switch_fail(sw, "poll: %s", strerror(errno));
    sw->now = beo_monotonic_seconds();
    for (size_t i = 0; i < count; i++)
        if (events[i].revents)
            receive(sw, sw->ports[i]);
    if (next->revents)
        accept_some(sw, MAX_STRANGERS - strangers);
    free(events);
    return waits;
}

static void give_up_waiting(struct beo_switch *sw)
{
    int cluster = 0;
    while (cluster < sw->cluster_count - 1 && sw->clusters[cluster].hello.length)
        cluster++;
    beo_switch_fail(sw, "%s has not joined after %g s; BEO_BRIDGE_WAIT sets that limit",
                    sw->gateway->names->items[cluster], sw->gateway->wait_s);
}

/* One rank speaks for its cluster, so that a thousand do not print the same line. */
static void spread_failure(struct beo_switch *sw)
{
    char *why = sw->gateway->why.text;
    for (size_t i = 0; i < sw->port_count; i++) {
        struct beo_port *port = sw->ports[i];
        if ((port->closed |= !port->member || port->channel->bye_sent))
            continue;
        bool speaks = beo_port_is_rank(port) && !sw->explained;
        sw->explained |= speaks;
        beo_channel_send(port->channel, &(struct beo_frame){BEO_FRAME_ABORT, port->channel->self,
                                                            speaks, (uint8_t *)why, strlen(why)});
    }
    double deadline = beo_monotonic_seconds() + LINGER_S;
    for (bool open = true; open && beo_monotonic_seconds() < deadline; poll(NULL, 0, 1)) {
        open = false;
        for (size_t i = 0; i < sw->port_count; i++) {
            struct beo_port *port = sw->ports[i];
            port->closed = port->closed || beo_channel_linger(port->channel);
            open |= !port->closed;
        }
    }
}

static void free_switch(struct beo_switch *sw)
{
    for (size_t i = 0; i < sw->port_count; i++) {
        beo_channel_close(sw->ports[i]->channel);
        free(sw->ports[i]);
    }
    for (size_t i = 0; i < sw->held_count; i++)
        free(sw->held[i].body);
    for (int cluster = 0; cluster < sw->cluster_count; cluster++)
        beo_buffer_free(&sw->clusters[cluster].hello);
    if (sw->gateway->listener >= 0)
        close(sw->gateway->listener);
    free(sw->ports);
    free(sw->held);
    free(sw->ranks);
}

int beo_gateway_run(struct beo_gateway *gateway)
{
    double began = beo_monotonic_seconds();
    struct beo_switch sw = {gateway, (int)gateway->names->count, .now = began};
    beo_switch_begin(&sw);
    while (!sw.failed && wait_and_receive(&sw) && !sw.failed) {
        beo_switch_advance(&sw);
        for (size_t i = 0; i < sw.port_count; i++)
            if (!sw.ports[i]->closed)
                transmit(&sw, sw.ports[i]);
        drop_strangers(&sw);
        if (!sw.started && gateway->wait_s && sw.now - began > gateway->wait_s)
            give_up_waiting(&sw);
    }
    if (sw.failed)
        spread_failure(&sw);
    free_switch(&sw);
    return gateway->result = sw.failed ? -1 : 0;
}

static void *run_on_thread(void *gateway)
{
    beo_gateway_run(gateway);
    return NULL;
}

void beo_gateway_start(struct beo_gateway *gateway)
{
    gateway->thread = beo_bridge_thread(run_on_thread, gateway);
}

pthread_t beo_bridge_thread(void *(*run)(void *), void *context)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t blocked;
    sigset_t before;
    pthread_t thread;
    sigfillset(&blocked);
    for (size_t i = 0; i < BEO_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int code = pthread_create(&thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0) {
        fprintf(stderr, "beo-bridge: start a thread: %s\n", strerror(code));
        abort();
    }
    return thread;
}
