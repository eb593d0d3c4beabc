#include "monitor/prometheus.h"

#include "common/units.h"
#include "monitor/listener.h"

#include <math.h>
#include <microhttpd.h>
#include <string.h>

#define MAX_CONNECTIONS 32U
#define IDLE_SECONDS 15U
#define BLOCK_BYTES 65536

struct beo_prometheus {
    uv_poll_t poll;
    uv_idle_t idle;
    struct MHD_Daemon *server;
};

/* A page is made a family at a time, so that a large cluster's needs little memory. */
struct page {
    struct beo_daemon *daemon;
    size_t next_family;
    struct beo_buffer text;
    size_t sent;
};

/* Prometheus wants base units, spelled out. The first ending that fits a name is replaced. */
static const struct conversion {
    const char *ending;
    const char *replacement;
    double factor;
} conversions[] = {
    {"_mbit_per_s", "_bytes_per_second", 125000},
    {"_per_s", "_per_second", 1},
    {"_s", "_seconds", 1},
    {"_percent", "_ratio", 0.01},
    {"", "", 1},
};

static bool is_up(const struct beo_roster *roster, size_t i, struct beo_moment now)
{
    return beo_tracked_state(roster, roster->nodes[i], now) == BEO_STATE_UP;
}

static void add_heading(struct beo_buffer *text, const char *name, const char *help)
{
    beo_buffer_printf(text, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

/* Names of nodes and of their own metrics hold nothing that a label must escape. */
static void add_metric(const struct beo_roster *roster, size_t id, struct beo_moment now,
                       struct beo_buffer *text)
{
    const struct beo_metric *metric = &beo_metrics[id];
    size_t length = strlen(metric->name);
    const struct conversion *conversion = conversions;
    while (length < strlen(conversion->ending) ||
           strcmp(metric->name + length - strlen(conversion->ending), conversion->ending) != 0)
        conversion++;
    char *name = beo_format("beo_%.*s%s", (int)(length - strlen(conversion->ending)), metric->name,
                            conversion->replacement);
    add_heading(text, name, metric->help);
    for (size_t i = 0; i < roster->count; i++) {
        const struct beo_tracked *node = roster->nodes[i];
        if (is_up(roster, i, now) && !isnan(node->status.values[id]))
            beo_buffer_printf(text, "%s{node=\"%s\"} %.15g\n", name, node->name,
                              node->status.values[id] * conversion->factor);
    }
    free(name);
}

static void add_states(const struct beo_roster *roster, struct beo_moment now,
                       struct beo_buffer *text)
{
    add_heading(text, "beo_up", "1 if the node reports, 0 if it is down");
    for (size_t i = 0; i < roster->count; i++) {
        enum beo_state state = beo_tracked_state(roster, roster->nodes[i], now);
        if (state != BEO_STATE_UNKNOWN)
            beo_buffer_printf(text, "beo_up{node=\"%s\"} %d\n", roster->nodes[i]->name,
                              state == BEO_STATE_UP);
    }
    add_heading(text, "beo_alert", "1 for each active alert");
    for (size_t i = 0; i < roster->count; i++) {
        const struct beo_tracked *node = roster->nodes[i];
        unsigned left = beo_watch_shown(&node->watch, beo_tracked_state(roster, node, now));
        for (; left; left &= left - 1)
            beo_buffer_printf(text, "beo_alert{node=\"%s\",kind=\"%s\"} 1\n", node->name,
                              beo_alert_rules[__builtin_ctz(left)].kind);
    }
    add_heading(text, "beo_own", "Metrics that the node adds itself");
    for (size_t i = 0; i < roster->count; i++) {
        const struct beo_own *own = is_up(roster, i, now) ? roster->nodes[i]->own : NULL;
        for (size_t column = 0; own && column < own->columns.count; column++)
            if (!isnan(beo_row_value(&own->latest, column)))
                beo_buffer_printf(text, "beo_own{node=\"%s\",name=\"%s\"} %.15g\n",
                                  roster->nodes[i]->name, own->columns.items[column],
                                  beo_row_value(&own->latest, column));
    }
}

static ssize_t read_page(void *context, uint64_t position, char *room, size_t size)
{
    (void)position;
    struct page *page = context;
    if (page->sent == page->text.length) {
        if (page->next_family > BEO_METRIC_COUNT)
            return MHD_CONTENT_READER_END_OF_STREAM;
        beo_buffer_free(&page->text);
        page->sent = 0;
        if (page->next_family == BEO_METRIC_COUNT)
            add_states(page->daemon->roster, beo_moment_now(), &page->text);
        else
            add_metric(page->daemon->roster, page->next_family, beo_moment_now(), &page->text);
        page->next_family++;
    }
    size_t count = page->text.length - page->sent < size ? page->text.length - page->sent : size;
    memcpy(room, page->text.data + page->sent, count);
    page->sent += count;
    return (ssize_t)count;
}

static void free_page(void *context)
{
    struct page *page = context;
    beo_buffer_free(&page->text);
    free(page);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **request)
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    static char hint[] = "GET /metrics\n";
    bool found = strcmp(url, "/metrics") == 0;
    bool allowed = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    struct MHD_Response *response;
    if (found && allowed) {
        struct page *page = beo_alloc(1, sizeof *page);
        page->daemon = context;
        response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_page, page,
                                                     free_page);
    } else {
        response = MHD_create_response_from_buffer(strlen(hint), hint, MHD_RESPMEM_PERSISTENT);
    }
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    unsigned status = !found    ? MHD_HTTP_NOT_FOUND
                      : allowed ? MHD_HTTP_OK
                                : MHD_HTTP_METHOD_NOT_ALLOWED;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static void on_idle(uv_idle_t *idle)
{
    beo_prometheus_tick(idle->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    beo_prometheus_tick(poll->data);
}

void beo_prometheus_tick(struct beo_prometheus *prometheus)
{
    if (!prometheus)
        return;
    MHD_run(prometheus->server);
    /* A timeout of zero means that it has work left which no descriptor will signal. */
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(prometheus->server, &timeout_ms) == MHD_YES && timeout_ms == 0)
        uv_idle_start(&prometheus->idle, on_idle);
    else
        uv_idle_stop(&prometheus->idle);
}

static int listen_at(const char *where, struct beo_error *err)
{
    const char *colon = strrchr(where, ':');
    int64_t port;
    if (beo_parse_integer(colon ? colon + 1 : where, 1, 65535, &port, err) < 0)
        return -1;
    size_t brackets = *where == '[' && colon && colon > where + 1;
    char *address = colon ? beo_strndup(where + brackets, (size_t)(colon - where) - 2 * brackets)
                          : beo_strdup("127.0.0.1");
    int fd = beo_listen(address, (int)port, err);
    free(address);
    return fd;
}

struct beo_prometheus *beo_prometheus_open(struct beo_daemon *daemon, const char *where,
                                           struct beo_error *err)
{
    int fd = listen_at(where, err);
    if (fd < 0) {
        beo_fail_within(err, "monitor.prometheus");
        return NULL;
    }
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, daemon, MHD_OPTION_LISTEN_SOCKET,
                         fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server) {
        beo_fail_errno(err, "monitor.prometheus: serve %s", where);
        return NULL;
    }
    struct beo_prometheus *prometheus = beo_alloc(1, sizeof *prometheus);
    prometheus->server = server;
    uv_idle_init(daemon->loop, &prometheus->idle);
    uv_poll_init(daemon->loop, &prometheus->poll,
                 MHD_get_daemon_info(server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    prometheus->poll.data = prometheus->idle.data = prometheus;
    uv_poll_start(&prometheus->poll, UV_READABLE, on_readable);
    return prometheus;
}

static void free_prometheus(uv_handle_t *idle)
{
    free(idle->data);
}

static void close_idle(uv_handle_t *poll)
{
    struct beo_prometheus *prometheus = poll->data;
    uv_close((uv_handle_t *)&prometheus->idle, free_prometheus);
}

void beo_prometheus_close(struct beo_prometheus *prometheus)
{
    if (!prometheus)
        return;
    uv_idle_stop(&prometheus->idle);
    uv_close((uv_handle_t *)&prometheus->poll, close_idle);
    MHD_stop_daemon(prometheus->server);
}
