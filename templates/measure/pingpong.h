/* pingpong.h - time one link, over any transport. beo-agent includes it for TCP, and net.c for MPI.
 *
 * One end leads: it sends orders, keeps the time and prints the results, as lines of
 *     link A B NANOSECONDS OUT_BYTES_PER_S IN_BYTES_PER_S
 *     size A B BYTES NANOSECONDS
 * The other follows. A time is one way: half a round trip. */
#ifndef BEO_MEASURE_PINGPONG_H
#define BEO_MEASURE_PINGPONG_H

#include "rounds.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define BEO_MESSAGE_BYTES (4U << 20)
#define BEO_STREAM_S 0.08
#define BEO_BATCH_S 0.02
#define BEO_PINGS 30

struct beo_peer {
    /* Moves exactly size bytes, or returns false. */
    bool (*move)(struct beo_peer *peer, bool sends, void *bytes, size_t size);
    int id;       /* a socket or a rank */
    char *buffer; /* of BEO_MESSAGE_BYTES */
    bool failed;
};

enum beo_drill {
    BEO_DRILL_END,
    BEO_DRILL_ECHO,
    BEO_DRILL_PUSH,
    BEO_DRILL_PULL
};

struct beo_order {
    uint32_t drill;
    uint32_t count; /* of round trips */
    uint64_t bytes; /* in each, or in the stream */
};

static double drill_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void drill_move(struct beo_peer *peer, bool sends, uint64_t bytes)
{
    while (bytes && !peer->failed) {
        size_t piece = bytes < BEO_MESSAGE_BYTES ? (size_t)bytes : BEO_MESSAGE_BYTES;
        peer->failed = !peer->move(peer, sends, peer->buffer, piece);
        bytes -= piece;
    }
}

/* Either end's part in an order. Returns the seconds that it took. */
static double drill_play(struct beo_peer *peer, bool leads, struct beo_order order)
{
    double start = drill_clock();
    peer->failed = peer->failed || !peer->move(peer, leads, &order, sizeof order);
    for (uint32_t i = 0; order.drill == BEO_DRILL_ECHO && i < order.count && !peer->failed; i++) {
        drill_move(peer, leads, order.bytes);
        drill_move(peer, !leads, order.bytes);
    }
    if (order.drill == BEO_DRILL_PUSH)
        drill_move(peer, leads, order.bytes);
    if (order.drill == BEO_DRILL_PUSH || order.drill == BEO_DRILL_PULL)
        drill_move(peer, !leads, order.drill == BEO_DRILL_PULL ? order.bytes : 1);
    return order.drill == BEO_DRILL_END || peer->failed ? -1 : drill_clock() - start;
}

static void drill_follow(struct beo_peer *peer)
{
    while (drill_play(peer, false, (struct beo_order){0}) >= 0)
        continue;
}

/* Bursts grow until two in a row are long. The first of them opens TCP's window and spends any
 * credit that a shaped link has saved, so the second shows the rate that lasts. */
static double drill_stream(struct beo_peer *peer, enum beo_drill drill)
{
    double bytes = 32 << 10;
    double rate = 0;
    double before = 0;
    for (int burst = 0; burst < 20 && !peer->failed; burst++) {
        double seconds = drill_play(peer, true, (struct beo_order){drill, 0, (uint64_t)bytes});
        rate = bytes / seconds;
        if (seconds > 0.7 * BEO_STREAM_S && before > 0.15 * BEO_STREAM_S)
            break;
        before = seconds;
        bytes = seconds < BEO_STREAM_S / 4 ? 4 * bytes : rate * BEO_STREAM_S + 1;
    }
    return rate;
}

/* The quickest round trip, since whatever else the nodes do can only add to one. */
static double drill_latency(struct beo_peer *peer)
{
    double best = 1e9;
    double end = drill_clock() + BEO_STREAM_S;
    for (int i = 0; i < BEO_PINGS && !peer->failed && (i < 3 || drill_clock() < end); i++) {
        /* The order itself is the ping. */
        double seconds = drill_play(peer, true, (struct beo_order){BEO_DRILL_PULL, 0, 1});
        best = seconds < best ? seconds : best;
    }
    return best / 2;
}

static void drill_link(struct beo_peer *peer, const char *pair)
{
    double latency = drill_latency(peer);
    double out = drill_stream(peer, BEO_DRILL_PUSH);
    double in = drill_stream(peer, BEO_DRILL_PULL);
    if (!peer->failed)
        printf("link %s %.0f %.0f %.0f\n", pair, latency * 1e9, out, in);
}

/* The best of three batches of round trips, after one that warms up and sizes them. */
static void drill_sizes(struct beo_peer *peer, const char *pair)
{
    double best = 0;
    for (uint64_t bytes = 1; bytes <= BEO_MESSAGE_BYTES && best < 0.25; bytes *= 4) {
        struct beo_order order = {BEO_DRILL_ECHO, 1, bytes};
        double seconds = 0;
        while ((seconds = drill_play(peer, true, order)) < BEO_BATCH_S && !peer->failed)
            order.count *= 2;
        best = 1e9;
        for (int batch = 0; batch < (seconds < 0.2 ? 3 : 1); batch++) {
            double each = drill_play(peer, true, order) / order.count / 2;
            best = each < best ? each : best;
        }
        if (peer->failed)
            return;
        printf("size %s %lu %.0f\n", pair, (unsigned long)bytes, best * 1e9);
    }
}

/* pair is "A B", for the lines. */
static void drill_lead(struct beo_peer *peer, bool by_size, const char *pair)
{
    (by_size ? drill_sizes : drill_link)(peer, pair);
    drill_play(peer, true, (struct beo_order){BEO_DRILL_END, 0, 0});
    fflush(stdout);
}

#endif
