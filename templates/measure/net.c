/* The MPI half of `beo bench net`, with one rank on each node. Each argument is a step:
 * "all" times every link, "link:A:B" one link, and "size:A:B" one link by message size. */
#include "pingpong.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool move(struct beo_peer *peer, bool sends, void *bytes, size_t size)
{
    if (sends)
        return MPI_Send(bytes, (int)size, MPI_BYTE, peer->id, 0, MPI_COMM_WORLD) == MPI_SUCCESS;
    return MPI_Recv(bytes, (int)size, MPI_BYTE, peer->id, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
           MPI_SUCCESS;
}

/* A rank that polled without rest would slow others that share its cores. */
static void rest_until_all_are_here(void)
{
    MPI_Request request;
    int done = 0;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        usleep(2000);
}

static void meet(struct beo_peer *peer, int rank, int a, int b, bool by_size)
{
    char pair[32];
    snprintf(pair, sizeof pair, "%d %d", a, b);
    peer->id = rank == a ? b : a;
    if (a != b && rank == a)
        drill_lead(peer, by_size, pair);
    else if (a != b && rank == b)
        drill_follow(peer);
    rest_until_all_are_here();
}

int main(int argc, char **argv)
{
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    struct beo_peer peer = {.move = move, .buffer = malloc(BEO_MESSAGE_BYTES)};
    if (!peer.buffer)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    memset(peer.buffer, 1, BEO_MESSAGE_BYTES);
    rest_until_all_are_here();
    for (char **step = argv + 1; *step; step++) {
        int a = 0;
        int b = 0;
        if (sscanf(*step, "%*4s:%d:%d", &a, &b) == 2) {
            meet(&peer, rank, a, b, **step == 's');
            continue;
        }
        for (size_t round = 0; round < beo_round_count(ranks); round++) {
            int partner = (int)beo_round_partner(ranks, round, rank);
            meet(&peer, rank, rank < partner ? rank : partner, rank < partner ? partner : rank,
                 false);
        }
    }
    free(peer.buffer);
    MPI_Finalize();
    return 0;
}
