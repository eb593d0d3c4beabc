/* A relay's window, and the head's steering of a chain. */
#include "agents/relay_window.h"
#include "provision/broadcast/chain.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static void open_window(struct beo_window *window, uint64_t size)
{
    *window = (struct beo_window){.key = "k", .size = size};
    beo_window_open(window);
}

static int put(struct beo_window *window, uint64_t index)
{
    static unsigned char chunk[BEO_RELAY_CHUNK];
    memset(chunk, (int)(index % 251), sizeof chunk);
    return beo_window_put(window, index, chunk);
}

static int pass(struct beo_window *from, struct beo_window *to, size_t most)
{
    struct beo_span span = beo_window_to_send(from), room = beo_window_room(to);
    size_t length = MIN(MIN(span.length, room.length), most);
    memcpy(room.bytes, span.bytes, length);
    from->sent += length;
    return beo_window_filled(to, length);
}

static void print(struct beo_window *window)
{
    for (struct beo_span span; (span = beo_window_to_print(window)).length > 0;
         window->printed += span.length) {
        size_t at = unit_random(span.length);
        CU_ASSERT_EQUAL(span.bytes[at], (window->printed + at) / BEO_RELAY_CHUNK % 251);
    }
}

static void a_stream_survives_cuts_and_takeovers(void)
{
    const uint64_t size = (uint64_t)(BEO_WINDOW_KEPT + 50) * BEO_RELAY_CHUNK + 77;
    struct beo_window first, second;
    open_window(&first, size);
    open_window(&second, size);
    while (second.printed < size) {
        while (first.received < beo_window_limit(&first))
            CU_ASSERT_FATAL(put(&first, first.received) == 0);
        CU_ASSERT_FATAL(pass(&first, &second, unit_random(200000)) == 0);
        print(&first);
        print(&second);
        second.holding = false;
        if (unit_random(10) == 0) {
            second.partial = 0;
            CU_ASSERT_FATAL(beo_window_rewind(&first, second.received));
        }
    }
    CU_ASSERT_FALSE(beo_window_rewind(&first, 0));
    beo_window_close(&first);
    beo_window_close(&second);
}

static void altered_or_misplaced_chunks_are_refused(void)
{
    for (int fault = 0; fault < 3; fault++) {
        struct beo_window first, second;
        open_window(&first, 1 << 20);
        open_window(&second, 1 << 20);
        CU_ASSERT(put(&first, 1) < 0);
        CU_ASSERT(put(&first, 0) == 0 && put(&first, 1) == 0);
        first.sealed[unit_random(BEO_SEALED_CHUNK)] ^= fault == 0;
        second.key[0] ^= fault == 1;
        first.sent = fault == 2 ? BEO_SEALED_CHUNK : 0;
        CU_ASSERT(pass(&first, &second, SIZE_MAX) < 0);
        CU_ASSERT_EQUAL(beo_window_to_print(&second).length, 0);
        beo_window_close(&first);
        beo_window_close(&second);
    }
}

/* Three nodes, a, b and c, and a log of all that is said to them or of them. */
static struct beo_buffer said;
static struct beo_manifest manifest;
static struct beo_parcels *parcels;
static struct beo_chain *chain;
static struct beo_hop *a, *b, *c;

static bool log_order(void *node, const void *bytes, size_t length)
{
    if (length < BEO_RELAY_CHUNK && strncmp(bytes, "key", 3) != 0)
        beo_buffer_printf(&said, "%s: %.*s; ", (char *)node, (int)length - 1, (const char *)bytes);
    return true;
}

static void log_text(void *node, const char *text)
{
    beo_buffer_printf(&said, "%s %s; ", (char *)node, text);
}

static void expect(const char *text)
{
    ASSERT_TEXT(beo_buffer_text(&said), text);
    beo_buffer_free(&said);
}

static void start_chain(void)
{
    static const struct beo_chain_calls calls = {log_order, log_text, log_text};
    unit_write("file", "");
    CU_ASSERT(truncate("file", 10 * BEO_RELAY_CHUNK - 2000) == 0);
    beo_manifest_list(&manifest, (const char *[]){"file", NULL}, NULL);
    parcels = beo_parcels_create(&manifest);
    chain = beo_chain_create(
        beo_parcels_get(parcels, &(struct beo_layout){NULL, "S"}, (beo_place[]){1}), &calls, 30);
    a = beo_chain_add(chain, "a", "A");
    b = beo_chain_add(chain, "b", "B");
    c = beo_chain_add(chain, "c", "C");
    CU_ASSERT(beo_hop_report(c, "port 3") && beo_hop_report(a, "port 1") &&
              beo_hop_report(b, "port 2") && beo_hop_report(a, "at 0 0 2"));
    expect("c: alone 1; b: pull A 1 2; c: pull B 2 3; a: data 0; a: data 1; ");
}

static void end_chain(void)
{
    beo_chain_destroy(chain);
    beo_parcels_destroy(parcels);
    beo_manifest_free(&manifest);
}

static void pass_time(int seconds, const char *from_b, const char *from_c)
{
    for (; seconds > 0; seconds--) {
        CU_ASSERT(beo_hop_report(a, "at 2 2 2") && (!from_b || beo_hop_report(b, from_b)) &&
                  beo_hop_report(c, from_c));
        beo_chain_tick(chain, 1);
    }
}

static void a_dead_node_is_skipped(void)
{
    start_chain();
    beo_hop_drop(b);
    expect("c: pull A 1 4; ");
    CU_ASSERT(beo_hop_report(c, "lost 3"));
    expect("");
    end_chain();
}

static void a_silent_node_is_skipped_and_later_given_up(void)
{
    start_chain();
    pass_time(6, NULL, "at 0 0 2");
    expect("b has stalled; routing round it; c: pull A 1 4; b: alone 5; ");
    pass_time(25, NULL, "at 2 2 2");
    expect("b stalled: it has stopped answering; ");
    end_chain();
}

static void a_node_whose_disk_hangs_is_skipped(void)
{
    start_chain();
    pass_time(6, "at 2 0 2", "at 2 2 2");
    expect("b has stalled; routing round it; c: pull A 1 4; b: alone 5; ");
    pass_time(30, "at 2 0 2", "at 2 2 2");
    expect("b stalled: its disk takes no data; ");
    end_chain();
}

static void the_head_feeds_past_a_broken_link(void)
{
    start_chain();
    pass_time(8, "at 2 2 2", "at 1 1 2");
    expect("c: data 1; b: alone 4; ");
    end_chain();
}

static void a_node_stays_until_the_next_has_everything(void)
{
    start_chain();
    CU_ASSERT(beo_hop_report(a, "at 10 10 10"));
    expect("");
    CU_ASSERT(beo_hop_report(b, "at 10 9 10"));
    expect("a: end; ");
    CU_ASSERT_FALSE(beo_hop_report(c, "at 11 11 11"));
    end_chain();
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(a_stream_survives_cuts_and_takeovers),
    UNIT_TEST(altered_or_misplaced_chunks_are_refused),
    UNIT_TEST(a_dead_node_is_skipped),
    UNIT_TEST(a_silent_node_is_skipped_and_later_given_up),
    UNIT_TEST(a_node_whose_disk_hangs_is_skipped),
    UNIT_TEST(the_head_feeds_past_a_broken_link),
    UNIT_TEST(a_node_stays_until_the_next_has_everything),
    {0},
};
