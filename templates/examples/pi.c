/* pi.c - computes pi across the cluster, and says which nodes took part.
 *
 *     beo run -n 8 pi.c [STEPS]
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef char host_name[MPI_MAX_PROCESSOR_NAME];

/* This rank's part of the integral of 4 / (1 + x^2) from 0 to 1, by the midpoint rule. */
static double integrate(long steps, int rank, int size)
{
    double sum = 0;
    for (long step = rank; step < steps; step += size) {
        double x = ((double)step + 0.5) / (double)steps;
        sum += 4 / (1 + x * x);
    }
    return sum / (double)steps;
}

static int compare_names(const void *a, const void *b)
{
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    return a_length == b_length ? strcmp(a, b) : a_length < b_length ? -1 : 1;
}

static void report(double pi, host_name *hosts, int size)
{
    int nodes = 0;
    qsort(hosts, (size_t)size, sizeof *hosts, compare_names);
    for (int rank = 0; rank < size; rank++)
        if (nodes == 0 || strcmp(hosts[rank], hosts[nodes - 1]) != 0)
            memmove(hosts[nodes++], hosts[rank], sizeof *hosts);

    printf("pi is about %.10f\n", pi);
    printf("computed by %d rank%s on %d node%s:", size, size == 1 ? "" : "s", nodes,
           nodes == 1 ? "" : "s");
    for (int node = 0; node < nodes; node++)
        printf(" %s", hosts[node]);
    printf("\n");
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    char *end = "";
    long steps = argc > 1 ? strtol(argv[1], &end, 10) : 10000000;
    if (steps < 1 || *end) {
        if (rank == 0)
            fprintf(stderr, "usage: pi [STEPS]\n");
        MPI_Finalize();
        return 2;
    }

    double part = integrate(steps, rank, size);
    double pi = 0;
    MPI_Reduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);

    host_name host = "";
    int length = 0;
    host_name *hosts = rank == 0 ? calloc((size_t)size, sizeof *hosts) : NULL;
    MPI_Get_processor_name(host, &length);
    MPI_Gather(host, sizeof host, MPI_CHAR, hosts, sizeof host, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0)
        report(pi, hosts, size);
    free(hosts);
    MPI_Finalize();
    return 0;
}
