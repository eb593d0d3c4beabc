/* bridge-pi.c - computes pi across clusters, and says which took part.
 *
 *     beo run --across a:8,b:8 bridge-pi.c
 */
#include <beo-bridge.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEPS 10000000
#define NAME_SIZE 40

static void name_mpi(char name[NAME_SIZE])
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",:\n")] = '\0';
    if (strstr(version, " Version"))
        *strstr(version, " Version") = '\0';
    snprintf(name, NAME_SIZE, "%.*s", NAME_SIZE - 1, version);
}

int main(int argc, char **argv)
{
    beo_init(&argc, &argv);
    int rank = beo_rank();
    int size = beo_size();

    double part = 0;
    double pi = 0;
    for (long step = rank; step < STEPS; step += size) {
        double x = ((double)step + 0.5) / STEPS;
        part += 4 / (1 + x * x) / STEPS;
    }
    beo_reduce(&part, &pi, 1, BEO_DOUBLE, BEO_SUM, 0);

    char name[NAME_SIZE] = "";
    char(*names)[NAME_SIZE] = calloc((size_t)size, NAME_SIZE);
    name_mpi(name);
    beo_gather(name, names, NAME_SIZE, BEO_CHAR, 0);

    if (rank == 0)
        printf("pi is about %.10f\n", pi);
    for (int first = 0, last = 0; rank == 0 && last < size; last++)
        if (last == size - 1 || beo_cluster_of(last + 1) != beo_cluster_of(last)) {
            printf("ranks %d-%d: %s, %s\n", first, last, beo_cluster_name(beo_cluster_of(last)),
                   names[last]);
            first = last + 1;
        }
    free(names);
    beo_finalize();
    return 0;
}
