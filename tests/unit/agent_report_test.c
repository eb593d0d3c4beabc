/* The reporter and its backlog, against the monitor's end of the wire. */
#include "agents/reporter.h"
#include "tests/unit/agent_rig.h"

#include <string.h>

struct talk {
    struct rig rig;
    struct beo_agent_config config;
    struct beo_reporter *reporter;
    struct beo_wire *monitor;
    struct beo_buffer up;
    /* What the monitor has heard. */
    struct beo_greeting greeting;
    unsigned heard[BEO_MESSAGE_WATCH + 1];
    struct beo_sample last;
    uint64_t age_ms;
    uint64_t fetched_first;
    char name[BEO_CUSTOM_NAME_SIZE];
};

static void deliver(struct talk *talk, struct beo_buffer *down)
{
    CU_ASSERT_EQUAL(beo_reporter_receive(talk->reporter, down->data, down->length, talk->rig.now_ms,
                                         &talk->up, NULL),
                    0);
    beo_buffer_free(down);
}

static void note(struct talk *talk, const struct beo_message *message)
{
    if (message->type == BEO_MESSAGE_GREETING)
        talk->greeting = message->greeting;
    if (message->type == BEO_MESSAGE_NAMES)
        memcpy(talk->name, message->names->slots[0], sizeof talk->name);
    if (message->type == BEO_MESSAGE_BACKLOG && talk->heard[BEO_MESSAGE_BACKLOG] == 0)
        talk->fetched_first = message->sample->sequence;
    else if (message->type == BEO_MESSAGE_BACKLOG)
        CU_ASSERT_EQUAL(message->sample->sequence, message->previous->sequence + 1);
    if (message->type == BEO_MESSAGE_BACKLOG || message->type == BEO_MESSAGE_LIVE) {
        talk->last = *message->sample;
        talk->age_ms = message->age_ms;
    }
    talk->heard[message->type]++;
}

static void hear(struct talk *talk)
{
    while (talk->up.length > 0) {
        struct beo_buffer sent = talk->up;
        struct beo_buffer down = {0};
        talk->up = (struct beo_buffer){0};
        char *bytes = sent.data;
        struct beo_message message;
        while (beo_wire_take(talk->monitor, &bytes, &sent.length, talk->rig.now_ms, &message,
                             NULL) > 0) {
            if (message.type == BEO_MESSAGE_HELLO)
                beo_wire_accept(talk->monitor, talk->config.key, talk->rig.now_ms, &down);
            note(talk, &message);
        }
        beo_buffer_free(&sent);
        deliver(talk, &down);
    }
}

static void say(struct talk *talk, const struct beo_message *message)
{
    struct beo_buffer down = {0};
    beo_wire_put(talk->monitor, message, talk->rig.now_ms, &down);
    deliver(talk, &down);
    hear(talk);
}

static void tick(struct talk *talk, unsigned count)
{
    for (; count > 0; count--) {
        if (beo_reporter_next_tick(talk->reporter) > talk->rig.now_ms)
            talk->rig.now_ms = beo_reporter_next_tick(talk->reporter);
        beo_reporter_tick(talk->reporter, talk->rig.now_ms, &talk->up);
        hear(talk);
    }
}

static void reconnect(struct talk *talk)
{
    beo_reporter_disconnected(talk->reporter);
    beo_wire_destroy(talk->monitor);
    memset(talk->heard, 0, sizeof talk->heard);
    talk->monitor = beo_wire_answer();
    beo_reporter_connected(talk->reporter, &talk->up);
    hear(talk);
}

static void begin(struct talk *talk)
{
    *talk = (struct talk){.config = {.id = "0123456789abcdef0123456789abcdef", .key = {1}}};
    rig_open(&talk->rig);
    talk->reporter = beo_reporter_create(&talk->config, talk->rig.sampler, talk->rig.now_ms, 0);
    tick(talk, 1);
}

static void end(struct talk *talk)
{
    beo_reporter_destroy(talk->reporter);
    beo_wire_destroy(talk->monitor);
    beo_buffer_free(&talk->up);
    rig_stop(&talk->rig);
}

static void fetch(struct talk *talk, uint64_t first, uint64_t count)
{
    say(talk, &(struct beo_message){.type = BEO_MESSAGE_FETCH, .sequence = first, .count = count});
}

static void an_outage_of_75_minutes_loses_nothing(void)
{
    struct talk talk;
    begin(&talk);
    tick(&talk, BEO_BACKLOG_SECONDS + 199);
    reconnect(&talk);
    uint64_t oldest = talk.greeting.oldest;
    CU_ASSERT(oldest > 1 && oldest <= 200);
    CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_LIVE], 2);
    CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_BACKLOG], 0);
    fetch(&talk, 1, 1);
    CU_ASSERT_EQUAL(talk.fetched_first, oldest);
    CU_ASSERT_EQUAL(talk.age_ms, (talk.greeting.newest - oldest) * 1000);
    /* Live samples go on between the pieces. */
    for (unsigned piece = 0; piece < 8; piece++) {
        tick(&talk, 1);
        fetch(&talk, oldest + talk.heard[BEO_MESSAGE_BACKLOG], 100000);
    }
    CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_LIVE], 10);
    CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_BACKLOG_END], 9);
    CU_ASSERT_EQUAL(talk.last.sequence, BEO_BACKLOG_SECONDS + 208);
    end(&talk);
}

static void only_confirmation_frees_samples(void)
{
    struct talk talk;
    begin(&talk);
    reconnect(&talk);
    tick(&talk, 199);
    reconnect(&talk);
    CU_ASSERT(talk.greeting.oldest == 1 && talk.greeting.newest == 200 &&
              talk.greeting.confirmed == 0);
    say(&talk, &(struct beo_message){.type = BEO_MESSAGE_CONFIRM, .sequence = 130});
    say(&talk, &(struct beo_message){.type = BEO_MESSAGE_CONFIRM, .sequence = 5});
    say(&talk, &(struct beo_message){.type = BEO_MESSAGE_CONFIRM, .sequence = 9999});
    reconnect(&talk);
    CU_ASSERT(talk.greeting.oldest == 130 && talk.greeting.confirmed == 130);
    fetch(&talk, 1, BEO_FETCH_MAX);
    CU_ASSERT_EQUAL(talk.fetched_first, 130);
    CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_BACKLOG], 71);
    end(&talk);
}

static void ticks_follow_the_heads_clock_without_a_gap_or_a_repeat(void)
{
    struct talk talk;
    begin(&talk);
    reconnect(&talk);
    CU_ASSERT_FALSE(beo_reporter_accepted(talk.reporter));
    for (int round = 0; round < 50; round++) {
        uint64_t interval = round % 2 ? 1000 : 5000;
        uint64_t last_ms = talk.rig.now_ms;
        uint64_t head_ms = 1700000000000 + unit_random(100000);
        say(&talk, &(struct beo_message){
                       .type = BEO_MESSAGE_TICK, .wall_ms = head_ms, .interval_ms = interval});
        tick(&talk, 1);
        uint64_t then_ms = head_ms + talk.last.boot_ms - last_ms;
        CU_ASSERT_EQUAL(then_ms % interval, 0);
        CU_ASSERT_EQUAL(then_ms / interval, (head_ms + interval / 2) / interval + 1);
    }
    CU_ASSERT(beo_reporter_accepted(talk.reporter));
    end(&talk);
}

static void detail_comes_only_while_someone_looks(void)
{
    struct talk talk;
    begin(&talk);
    reconnect(&talk);
    tick(&talk, 2);
    CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_DETAIL], 0);
    say(&talk, &(struct beo_message){.type = BEO_MESSAGE_WATCH, .count = 3});
    CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_DETAIL], 1);
    tick(&talk, 10);
    CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_DETAIL], 3);
    end(&talk);
}

static void names_come_once_on_each_connection(void)
{
    unit_write("metrics.d/gpu", "gpu 42\n");
    struct talk talk;
    begin(&talk);
    for (int round = 0; round < 2; round++) {
        reconnect(&talk);
        for (int i = 0; i < 100 && (i < 3 || talk.last.custom[0] != 42); i++)
            tick(&talk, 1);
        CU_ASSERT_EQUAL(talk.heard[BEO_MESSAGE_NAMES], 1);
        ASSERT_TEXT(talk.name, "gpu");
        ASSERT_VALUE(talk.last.custom[0], 42);
    }
    end(&talk);
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(an_outage_of_75_minutes_loses_nothing),
    UNIT_TEST(only_confirmation_frees_samples),
    UNIT_TEST(ticks_follow_the_heads_clock_without_a_gap_or_a_repeat),
    UNIT_TEST(detail_comes_only_while_someone_looks),
    UNIT_TEST(names_come_once_on_each_connection),
    {0},
};
