/* A job that lasts a moment and needs every rank: each writes the sum of all to out.RANK. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, sum, done = 0;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sleep(1);
    /* A blocking call would spin for as long as a peer is frozen. */
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        usleep(2000);

    char name[32];
    snprintf(name, sizeof name, "out.%d", rank);
    FILE *file = fopen(name, "w");
    if (!file || fprintf(file, "%d\n", sum) < 0 || fclose(file) != 0)
        return 1;
    return MPI_Finalize();
}
