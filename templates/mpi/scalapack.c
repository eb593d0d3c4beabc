/* Solves a small dense system with ScaLAPACK over all ranks, and checks the answer. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void descinit_(int *description, const int *rows, const int *columns, const int *block_rows,
               const int *block_columns, const int *first_row, const int *first_column,
               const int *context, const int *leading, int *info);
void pdgesv_(const int *order, const int *sides, double *a, const int *a_row, const int *a_column,
             const int *a_description, int *pivots, double *b, const int *b_row,
             const int *b_column, const int *b_description, int *info);

enum {
    BLOCK = 4
};

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int context;
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Row", size, 1);

    /* Each rank holds BLOCK rows. The right side is their sum, so the answer is all ones. */
    const int order = BLOCK * size;
    const int block = BLOCK;
    const int zero = 0;
    const int one = 1;
    double *a = calloc((size_t)order * BLOCK, sizeof *a);
    double b[BLOCK] = {0};
    for (int column = 0; column < order; column++) {
        for (int i = 0; i < BLOCK; i++) {
            int row = rank * BLOCK + i;
            b[i] += a[column * BLOCK + i] = row == column ? order : 1.0 / (1 + row + 2 * column);
        }
    }
    int a_description[9];
    int b_description[9];
    int pivots[2 * BLOCK];
    int info;
    descinit_(a_description, &order, &order, &block, &block, &zero, &zero, &context, &block, &info);
    descinit_(b_description, &order, &one, &block, &block, &zero, &zero, &context, &block, &info);
    pdgesv_(&order, &one, a, &one, &one, a_description, pivots, b, &one, &one, b_description,
            &info);

    int right = info == 0;
    for (int i = 0; i < BLOCK; i++)
        right &= b[i] > 1 - 1e-9 && b[i] < 1 + 1e-9;
    int passed = 0;
    MPI_Reduce(&right, &passed, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("passed on %d ranks\n", passed);
    free(a);
    MPI_Finalize();
    return 0;
}
