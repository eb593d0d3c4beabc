/* halo.c - a halo exchange on a grid of ranks: what most stencil codes spend their messages on.
 *
 *     beo run --grid 4x4 halo.c 4x4 [STEPS [KILOBYTES]]
 *
 * At each step every rank swaps a face of KILOBYTES with each neighbour, and checks what arrives.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define AXES 3
#define FACES (2 * AXES)

struct problem {
    int size[AXES];
    long steps;
    long kilobytes;
};

static int read_problem(int argc, char **argv, int ranks, struct problem *problem)
{
    char *next = argc > 1 ? argv[1] : "";
    long cells = 1;
    for (int axis = 0; axis < AXES; axis++) {
        long side = *next ? strtol(next + (*next == 'x'), &next, 10) : 1;
        if (side < 1 || side > ranks / cells)
            return -1;
        problem->size[axis] = (int)side;
        cells *= side;
    }
    problem->steps = argc > 2 ? strtol(argv[2], NULL, 10) : 100;
    problem->kilobytes = argc > 3 ? strtol(argv[3], NULL, 10) : 64;
    int sizes_valid = problem->steps > 0 && problem->kilobytes > 0 && problem->kilobytes < 1 << 20;
    return argc > 1 && !*next && cells == ranks && sizes_valid ? 0 : -1;
}

static double value_of(int rank, long step, int cell)
{
    return rank * 1e6 + (double)step * 1e3 + cell;
}

/* Returns how many values arrived wrong. */
static long exchange(MPI_Comm grid, const struct problem *problem)
{
    int rank = 0;
    int neighbours[FACES];
    MPI_Comm_rank(grid, &rank);
    for (int face = 0; face < FACES; face += 2)
        MPI_Cart_shift(grid, face / 2, 1, &neighbours[face], &neighbours[face + 1]);

    int cells = (int)(problem->kilobytes * 1024 / (long)sizeof(double));
    double *own = calloc((size_t)cells * (FACES + 1), sizeof *own);
    if (!own) {
        MPI_Abort(grid, 1);
        return 1;
    }
    long wrong = 0;
    for (long step = 0; step < problem->steps; step++) {
        MPI_Request sent[FACES];
        MPI_Request received[FACES];
        for (int cell = 0; cell < cells; cell++)
            own[cell] = value_of(rank, step, cell);
        for (int face = 0; face < FACES; face++) {
            double *halo = own + (size_t)cells * (size_t)(face + 1);
            MPI_Irecv(halo, cells, MPI_DOUBLE, neighbours[face], 0, grid, &received[face]);
            MPI_Isend(own, cells, MPI_DOUBLE, neighbours[face], 0, grid, &sent[face]);
        }
        for (int face = 0; face < FACES; face++) {
            const double *halo = own + (size_t)cells * (size_t)(face + 1);
            MPI_Wait(&received[face], MPI_STATUS_IGNORE);
            MPI_Wait(&sent[face], MPI_STATUS_IGNORE);
            for (int cell = 0; neighbours[face] != MPI_PROC_NULL && cell < cells; cell++)
                wrong += halo[cell] != value_of(neighbours[face], step, cell);
        }
    }
    free(own);
    return wrong;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int ranks = 0;
    struct problem problem;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (read_problem(argc, argv, ranks, &problem) < 0) {
        if (rank == 0)
            fprintf(stderr, "usage: halo AxBxC [STEPS [KILOBYTES]], with A*B*C = %d\n", ranks);
        MPI_Finalize();
        return 2;
    }

    MPI_Comm grid;
    int periodic[AXES] = {0};
    MPI_Cart_create(MPI_COMM_WORLD, AXES, problem.size, periodic, 0, &grid);
    MPI_Barrier(grid);
    double start = MPI_Wtime();
    long wrong = exchange(grid, &problem);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, grid);
    if (rank == 0)
        printf("%ld steps on %d ranks in %.3f s, %ld wrong values\n", problem.steps, ranks,
               MPI_Wtime() - start, wrong);
    MPI_Comm_free(&grid);
    MPI_Finalize();
    return wrong != 0;
}
