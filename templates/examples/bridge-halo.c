/* bridge-halo.c - heat spreading in a plate, cut into strips, with the edges of each strip on
 * their way while its inside is computed. The result is the same, bit for bit, on any ranks.
 *
 *     beo run --across a:8,b:8 bridge-halo.c [STEPS]
 */
#include <beo-bridge.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIDE 256

typedef double row[SIDE];

static void relax(row *now, row *next, int from, int to)
{
    for (int y = from; y <= to; y++)
        for (int x = 1; x < SIDE - 1; x++)
            next[y][x] = (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]) / 4;
}

/* Rows 1 to height are this rank's; rows 0 and height + 1 are its neighbours'. */
static void step(row *now, row *next, int height)
{
    int above = beo_rank() > 0 ? beo_rank() - 1 : BEO_PROC_NULL;
    int below = beo_rank() < beo_size() - 1 ? beo_rank() + 1 : BEO_PROC_NULL;
    beo_request requests[4];
    beo_irecv(now[0], SIDE, BEO_DOUBLE, above, 0, &requests[0]);
    beo_irecv(now[height + 1], SIDE, BEO_DOUBLE, below, 0, &requests[1]);
    beo_isend(now[1], SIDE, BEO_DOUBLE, above, 0, &requests[2]);
    beo_isend(now[height], SIDE, BEO_DOUBLE, below, 0, &requests[3]);
    relax(now, next, 2, height - 1);
    beo_waitall(4, requests, NULL);
    relax(now, next, 1, 1);
    relax(now, next, height, height);
}

/* A sum of integers, so the order of adding does not matter. */
static uint64_t checksum(row *strip, int first, int height)
{
    uint64_t sum = 0;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < SIDE; x++) {
            uint64_t bits;
            memcpy(&bits, &strip[y + 1][x], sizeof bits);
            sum += (bits ^ bits >> 29) * (uint64_t)(2 * ((first + y) * SIDE + x) + 1);
        }
    return sum;
}

int main(int argc, char **argv)
{
    beo_init(&argc, &argv);
    int steps = argc > 1 ? atoi(argv[1]) : 200;
    if (steps < 1 || beo_size() > SIDE)
        beo_abort(2, "usage: bridge-halo [STEPS], on at most 256 ranks");
    int first = SIDE * beo_rank() / beo_size();
    int height = SIDE * (beo_rank() + 1) / beo_size() - first;
    row *now = calloc((size_t)height + 2, sizeof(row));
    row *next = calloc((size_t)height + 2, sizeof(row));
    for (int y = 0; y < height; y++)
        for (int x = 1; x < SIDE - 1; x++)
            now[y + 1][x] = ((first + y) * 37 + x * 11) % 101;

    for (int i = 0; i < steps; i++) {
        row *old = now;
        step(now, next, height);
        now = next;
        next = old;
    }

    uint64_t sum = checksum(now, first, height);
    beo_reduce(&sum, &sum, 1, BEO_UINT64, BEO_SUM, 0);
    if (beo_rank() == 0)
        printf("checksum after %d steps: %016" PRIx64 "\n", steps, sum);
    free(now);
    free(next);
    beo_finalize();
    return 0;
}
