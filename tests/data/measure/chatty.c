/* chatty CALLS STEPS - that many reductions, each after STEPS of arithmetic. Prints the CPU seconds
 * that it all took. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    volatile double value = 1;
    double sum = 0;
    MPI_Init(&argc, &argv);
    long steps = atol(argv[2]);
    clock_t start = clock();
    for (long calls = atol(argv[1]); calls > 0; calls--) {
        double own = value;
        for (long step = 0; step < steps; step++)
            own = own * 0.999 + 1;
        MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    MPI_Finalize();
    return 0;
}
