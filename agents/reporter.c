#include "agents/reporter.h"

#include "agents/backlog.h"

#include <malloc.h>
#include <string.h>

#define DEFAULT_INTERVAL_MS 1000
#define SLOW_WAIT_MS 100
#define FIRST_WAIT_MS 500
#define DETAIL_GAP_MS 250 /* rates over less time are noise */
#define UNSENT_MAX (1U << 20)

struct beo_reporter {
    const struct beo_agent_config *config;
    struct beo_sampler *sampler;
    struct beo_backlog *backlog;
    uint64_t interval_ms;
    uint64_t phase_ms; /* ticks fall where now_ms plus this is a multiple of the interval */
    uint64_t tick_ms;  /* the last; 0 before the first */
    uint64_t watched_until_ms;
    uint64_t detail_ms; /* when it was last sent; 0 while none is kept */
    /* The connection */
    struct beo_wire *wire;
    bool greeted;
    bool accepted;
    struct beo_custom_names names_sent;
};

static void set_tick(struct beo_reporter *reporter, uint64_t interval_ms, uint64_t now_ms,
                     uint64_t wall_ms)
{
    reporter->interval_ms = interval_ms;
    reporter->phase_ms = (wall_ms % interval_ms + interval_ms - now_ms % interval_ms) % interval_ms;
}

struct beo_reporter *beo_reporter_create(const struct beo_agent_config *config,
                                         struct beo_sampler *sampler, uint64_t now_ms,
                                         uint64_t wall_ms)
{
    struct beo_reporter *reporter = beo_alloc(1, sizeof *reporter);
    reporter->config = config;
    reporter->sampler = sampler;
    reporter->backlog = beo_backlog_create();
    set_tick(reporter, DEFAULT_INTERVAL_MS, now_ms, wall_ms);
    return reporter;
}

void beo_reporter_destroy(struct beo_reporter *reporter)
{
    if (!reporter)
        return;
    beo_wire_destroy(reporter->wire);
    beo_backlog_destroy(reporter->backlog);
    free(reporter);
}

uint64_t beo_reporter_next_tick(const struct beo_reporter *reporter)
{
    if (reporter->tick_ms == 0)
        return 0;
    /* The tick after the one nearest to the last sample: when the phase moves or a sample is late,
     * rounded times still neither repeat nor skip. */
    uint64_t interval = reporter->interval_ms;
    uint64_t nearest = (reporter->tick_ms + reporter->phase_ms + interval / 2) / interval;
    return (nearest + 1) * interval - reporter->phase_ms;
}

struct sending {
    struct beo_reporter *reporter;
    enum beo_message_type type;
    uint64_t now_ms;
    struct beo_buffer *out;
};

static void send_sample(const struct beo_sample *sample, void *context)
{
    const struct sending *sending = context;
    struct beo_message message;
    message.type = sending->type;
    message.sample = sample;
    beo_wire_put(sending->reporter->wire, &message, sending->now_ms, sending->out);
}

static void send_new_names(struct beo_reporter *reporter, struct beo_buffer *out)
{
    const struct beo_custom_names *names = beo_sampler_names(reporter->sampler);
    /* Slots fill from the first and never empty. */
    if (!names->slots[0][0] || memcmp(names, &reporter->names_sent, sizeof *names) == 0)
        return;
    reporter->names_sent = *names;
    beo_wire_put(reporter->wire, &(struct beo_message){.type = BEO_MESSAGE_NAMES, .names = names},
                 0, out);
}

static void send_detail(struct beo_reporter *reporter, uint64_t now_ms, struct beo_buffer *out)
{
    if (reporter->detail_ms && now_ms - reporter->detail_ms < DETAIL_GAP_MS)
        return;
    reporter->detail_ms = now_ms;
    struct beo_detail detail = {0};
    struct beo_buffer bytes = {0};
    beo_sampler_detail(reporter->sampler, now_ms, SLOW_WAIT_MS, &detail);
    beo_detail_encode(&detail, &bytes);
    struct beo_message message = {
        .type = BEO_MESSAGE_DETAIL, .detail = bytes.data, .detail_length = bytes.length};
    beo_wire_put(reporter->wire, &message, now_ms, out);
    beo_buffer_free(&bytes);
    beo_detail_free(&detail);
}

void beo_reporter_tick(struct beo_reporter *reporter, uint64_t now_ms, struct beo_buffer *out)
{
    unsigned wait_ms = reporter->tick_ms ? SLOW_WAIT_MS : FIRST_WAIT_MS;
    const struct beo_sample *sample = beo_sampler_take(reporter->sampler, now_ms, wait_ms);
    reporter->tick_ms = now_ms;
    beo_backlog_add(reporter->backlog, sample);
    bool congested = out->length > 0;
    if (reporter->greeted) {
        send_new_names(reporter, out);
        send_sample(sample, &(struct sending){reporter, BEO_MESSAGE_LIVE, now_ms, out});
    }
    if (now_ms < reporter->watched_until_ms) {
        if (!congested)
            send_detail(reporter, now_ms, out);
    } else if (reporter->detail_ms && beo_sampler_end_detail(reporter->sampler)) {
        reporter->detail_ms = 0;
        malloc_trim(0);
    }
}

void beo_reporter_connected(struct beo_reporter *reporter, struct beo_buffer *out)
{
    reporter->wire = beo_wire_dial(reporter->config->id, reporter->config->key, out);
}

void beo_reporter_disconnected(struct beo_reporter *reporter)
{
    beo_wire_destroy(reporter->wire);
    reporter->wire = NULL;
    reporter->greeted = false;
    reporter->accepted = false;
    reporter->watched_until_ms = 0;
    memset(&reporter->names_sent, 0, sizeof reporter->names_sent);
}

bool beo_reporter_accepted(const struct beo_reporter *reporter)
{
    return reporter->accepted;
}

static void greet(struct beo_reporter *reporter, uint64_t now_ms, struct beo_buffer *out)
{
    struct beo_message message = {.type = BEO_MESSAGE_GREETING, .greeting.release = BEO_VERSION};
    beo_backlog_describe(reporter->backlog, &message.greeting);
    beo_wire_put(reporter->wire, &message, now_ms, out);
    reporter->greeted = true;
    send_new_names(reporter, out);
    beo_backlog_visit(reporter->backlog, message.greeting.newest - 1, 2, send_sample,
                      &(struct sending){reporter, BEO_MESSAGE_LIVE, now_ms, out});
}

static void obey(struct beo_reporter *reporter, const struct beo_message *message, uint64_t now_ms,
                 struct beo_buffer *out)
{
    reporter->accepted |= message->type != BEO_MESSAGE_CHALLENGE;
    switch (message->type) {
    case BEO_MESSAGE_CHALLENGE:
        greet(reporter, now_ms, out);
        break;
    case BEO_MESSAGE_TICK:
        set_tick(reporter, message->interval_ms, now_ms, message->wall_ms);
        break;
    case BEO_MESSAGE_FETCH:
        beo_backlog_visit(reporter->backlog, message->sequence, message->count, send_sample,
                          &(struct sending){reporter, BEO_MESSAGE_BACKLOG, now_ms, out});
        beo_wire_put(reporter->wire, &(struct beo_message){.type = BEO_MESSAGE_BACKLOG_END}, now_ms,
                     out);
        break;
    case BEO_MESSAGE_CONFIRM:
        beo_backlog_confirm(reporter->backlog, message->sequence);
        break;
    case BEO_MESSAGE_WATCH:
        if (message->count > 0 && now_ms >= reporter->watched_until_ms)
            send_detail(reporter, now_ms, out);
        reporter->watched_until_ms = now_ms + message->count * 1000;
        break;
    default:
        break;
    }
}

int beo_reporter_receive(struct beo_reporter *reporter, char *bytes, size_t length, uint64_t now_ms,
                         struct beo_buffer *out, struct beo_error *err)
{
    struct beo_message message;
    int status;
    while ((status = beo_wire_take(reporter->wire, &bytes, &length, now_ms, &message, err)) > 0) {
        if (out->length > UNSENT_MAX)
            return beo_fail(err, "the monitor asks for more than it reads");
        obey(reporter, &message, now_ms, out);
    }
    return status;
}
