/* The doctor's MPI job. Each rank prints "beo-doctor LAYER RANK" when it has passed a layer:
 * MPI_Init, small messages to its peers, and a large message round the ring. Then ranks time their
 * links, and one that is far slower than the rest says so. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PEERS = 8, /* on each side */
    LARGE_BYTES = 4 << 20,
    TIMED_BYTES = 1 << 20,
    SLOWER = 4,
    RETRY_SECONDS = 5
};

static int rank;
static int size;
static char sent[LARGE_BYTES];
static char received[LARGE_BYTES];

static int after(int steps)
{
    return (rank + size + steps) % size;
}

static void passed(const char *layer)
{
    printf("beo-doctor %s %d %d\n", layer, rank, size);
    fflush(stdout);
}

/* Sleeps, so that ranks that share cores leave them to those that are being timed. */
static void await(MPI_Request *request)
{
    int done = 0;
    while (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        usleep(1000);
}

static void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await(&request);
}

static char byte_of(int sender, int at)
{
    return (char)((sender + at) % 127);
}

static void exchange(int steps, int bytes)
{
    for (int i = 0; i < bytes; i++)
        sent[i] = byte_of(rank, i);
    MPI_Sendrecv(sent, bytes, MPI_BYTE, after(steps), 0, received, bytes, MPI_BYTE, after(-steps),
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < bytes; i++) {
        if (received[i] != byte_of(after(-steps), i)) {
            fprintf(stderr, "a message from rank %d arrived damaged\n", after(-steps));
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

/* Bytes a second, there and back. Both ends call it. */
static double time_link(int peer, int first)
{
    MPI_Sendrecv(sent, 0, MPI_BYTE, peer, 1, received, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    double start = MPI_Wtime();
    for (int leg = 0; leg < 2; leg++) {
        if (leg == first)
            MPI_Recv(received, TIMED_BYTES, MPI_BYTE, peer, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Send(sent, TIMED_BYTES, MPI_BYTE, peer, 2, MPI_COMM_WORLD);
    }
    double rate = first ? 2.0 * TIMED_BYTES / (MPI_Wtime() - start) : 0;
    MPI_Sendrecv_replace(&rate, 1, MPI_DOUBLE, first ? peer : MPI_PROC_NULL, 3,
                         first ? MPI_PROC_NULL : peer, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return rate;
}

/* Link i joins rank i to the next. Those of one phase have no rank in common. */
static int phase_of(int link)
{
    return size % 2 && link == size - 1 ? 2 : link % 2;
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Times the links of each rank whose best rate is not above the bar. */
static void time_ring(double *best, double bar)
{
    double mine = best[rank];
    for (int phase = 0; phase < 3; phase++) {
        int first = phase_of(rank) == phase;
        int peer = after(first ? 1 : -1);
        if ((first || phase_of(peer) == phase) && (best[rank] <= bar || best[peer] <= bar)) {
            double rate = time_link(peer, first);
            mine = rate > mine ? rate : mine;
        }
        meet();
    }
    MPI_Allgather(&mine, 1, MPI_DOUBLE, best, 1, MPI_DOUBLE, MPI_COMM_WORLD);
}

/* A busy CPU makes a link look slow at times, but only a slow link is never fast. So a rank counts
 * by its best try, and suspects go on trying. */
static void find_slow_links(void)
{
    double *best = calloc(2 * (size_t)size, sizeof *best);
    if (!best)
        return;
    double *sorted = best + size;
    time_ring(best, 0);
    memcpy(sorted, best, (size_t)size * sizeof *best);
    qsort(sorted, (size_t)size, sizeof *sorted, by_size);
    double usual = sorted[size / 2];
    double bar = usual / SLOWER;
    double start = MPI_Wtime();
    for (;;) {
        int again = 0;
        for (int i = 0; i < size; i++)
            again |= best[i] <= bar && MPI_Wtime() - start < RETRY_SECONDS;
        MPI_Bcast(&again, 1, MPI_INT, 0, MPI_COMM_WORLD);
        if (!again)
            break;
        time_ring(best, bar);
    }
    if (best[rank] <= bar)
        printf("beo-doctor slow %d %.0f %.0f\n", rank, best[rank], usual);
    free(best);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    passed("init");
    for (int steps = 1; steps <= PEERS && steps <= size / 2; steps++)
        exchange(steps, 8);
    passed("small");
    exchange(1, LARGE_BYTES);
    passed("large");
    meet();
    if (size > 2)
        find_slow_links();
    passed("timed");
    MPI_Finalize();
    return 0;
}
