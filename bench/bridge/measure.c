/* Times libbeo-bridge. Rank 0 prints a line of figures for each case; times are in microseconds.
 *
 *     plain    ping-pong of ranks 0 and 1 under MPI_Init, with no bridge: SIZE TIME
 *     inside   the same by MPI and by the bridge, in turns: SIZE MPI BRIDGE
 *     between  ping-pong of the first and last rank, and then MB/s one way: TIME RATE
 *     calls    1,000 calls to the last rank, one by one and then all at once: TIME TIME
 */
#include <beo-bridge.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 401
#define ROUND_S 0.0003
#define SIZE_S 2 /* for all rounds of one size */
#define MIB (1 << 20)
#define CALLS 1000

static char buffer[4 * MIB];
static int rank;

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The lowest decile, since other work on the machine only ever adds time. */
static double typical(double *times, int count)
{
    qsort(times, (size_t)count, sizeof *times, compare);
    return times[count / 10] * 1e6;
}

static double bounce(int bridged, int other, int size, int trips)
{
    double began = MPI_Wtime();
    for (int turn = rank > 0; turn < 2 * trips + (rank > 0); turn++)
        if (turn % 2 == 0 && bridged)
            beo_send(buffer, size, BEO_BYTE, other, 0);
        else if (turn % 2 == 0)
            MPI_Send(buffer, size, MPI_BYTE, other, 0, MPI_COMM_WORLD);
        else if (bridged)
            beo_recv(buffer, size, BEO_BYTE, other, 0, NULL);
        else
            MPI_Recv(buffer, size, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return (MPI_Wtime() - began) / (2 * trips);
}

static void inside(int ways)
{
    static const int sizes[] = {8, 1024, 65536, 4 * MIB};
    for (int i = 0; rank < 2 && i < 4; i++) {
        double times[2][ROUNDS];
        double least = 1;
        for (int round = 0; round < 20; round++) {
            double time = bounce(0, 1 - rank, sizes[i], 2);
            least = time < least ? time : least;
        }
        int trips = 1 + (int)(ROUND_S / 2 / least);
        MPI_Bcast(&trips, 1, MPI_INT, 0, MPI_COMM_WORLD);
        int rounds = 0;
        double end = MPI_Wtime() + SIZE_S;
        for (int more = 1; more && rounds < ROUNDS; rounds++) {
            for (int way = 0; way < ways; way++)
                times[way][rounds] = bounce(way, 1 - rank, sizes[i], trips);
            more = MPI_Wtime() < end;
            MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
        }
        if (rank == 0)
            printf("%d %.4f %.4f\n", sizes[i], typical(times[0], rounds),
                   typical(times[ways - 1], rounds));
    }
}

static void between(int last)
{
    enum {
        PIECES = 64
    };
    double times[ROUNDS];
    if (rank != 0 && rank != last)
        return;
    for (int round = 0; round < ROUNDS; round++)
        times[round] = bounce(1, last - rank, 8, 2);
    double began = MPI_Wtime();
    for (int i = 0; i < PIECES; i++)
        if (rank == 0)
            beo_send(buffer, sizeof buffer, BEO_BYTE, last, 0);
        else
            beo_recv(buffer, sizeof buffer, BEO_BYTE, 0, 0, NULL);
    bounce(1, last - rank, 0, 1);
    if (rank == 0)
        printf("%.1f %.1f\n", typical(times, ROUNDS),
               PIECES * sizeof buffer / 1e6 / (MPI_Wtime() - began));
}

static void twice(const void *argument, size_t size, beo_reply *reply)
{
    beo_return(reply, &(int){2 * *(const int *)argument}, size);
}

static double call(int last, int at_once)
{
    beo_future futures[CALLS];
    double began = MPI_Wtime();
    for (int first = 0, result; first < CALLS; first += at_once) {
        for (int i = first; i < first + at_once; i++)
            futures[i] = beo_call(last, "twice", &i, sizeof i);
        for (int i = first; i < first + at_once; i++)
            if (beo_collect(&futures[i], &result, sizeof result) != sizeof result ||
                result != 2 * i)
                beo_abort(1, "a wrong result");
    }
    return (MPI_Wtime() - began) * 1e6;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    memset(buffer, 1, sizeof buffer);
    if (strcmp(mode, "plain") == 0) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        inside(1);
        return MPI_Finalize();
    }
    beo_register("twice", twice);
    beo_init(&argc, &argv);
    rank = beo_rank();
    if (strcmp(mode, "inside") == 0)
        inside(2);
    if (strcmp(mode, "between") == 0)
        between(beo_size() - 1);
    if (strcmp(mode, "calls") == 0 && rank == 0) {
        double one_by_one = call(beo_size() - 1, 1);
        printf("%.0f %.0f\n", one_by_one, call(beo_size() - 1, CALLS));
    }
    beo_finalize();
    return 0;
}
