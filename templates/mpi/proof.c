/* The proof job: proof HOST... succeeds only if there is one rank on each HOST, in that order, and
 * a 4 MB message gets round all of them unchanged. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    COUNT = 1 << 20
};

static int sent[COUNT];
static int received[COUNT];

static void give_up(void)
{
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    char host[256] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    gethostname(host, sizeof host - 1);
    if (size != argc - 1) {
        fprintf(stderr, "%s: the job has %d ranks, not %d\n", host, size, argc - 1);
        give_up();
    }
    if (strcmp(host, argv[rank + 1]) != 0) {
        fprintf(stderr, "%s: rank %d is here, not on %s\n", host, rank, argv[rank + 1]);
        give_up();
    }

    int previous = (rank + size - 1) % size;
    for (int i = 0; i < COUNT; i++)
        sent[i] = i ^ rank;
    MPI_Sendrecv(sent, COUNT, MPI_INT, (rank + 1) % size, 0, received, COUNT, MPI_INT, previous, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++) {
        if (received[i] != (i ^ previous)) {
            fprintf(stderr, "%s: the message from %s is damaged\n", host, argv[previous + 1]);
            give_up();
        }
    }

    int one = 1;
    int passed = 0;
    MPI_Reduce(&one, &passed, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("passed on %d ranks\n", passed);
    MPI_Finalize();
    return 0;
}
