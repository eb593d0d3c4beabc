/* lopsided RANK ROUNDS [hang] - that rank sleeps 20 ms a round while the others wait for it. With
 * "hang" it then stays away for good. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int is_late = rank == atoi(argv[1]);
    for (int round = atoi(argv[2]); round > 0; round--) {
        if (is_late)
            usleep(20000);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("sum %d\n", sum);
    fflush(stdout);
    if (argc > 3 && is_late)
        sleep(1000);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
