/* Solves a small sparse system with PETSc over all ranks, and checks the answer. */
#include <mpi.h>
#include <petscksp.h>

enum {
    ROWS = 16
};

/* A fault in any call ends the job, by the handler that main() installs. */
int main(void)
{
    PetscInitializeNoArguments();
    PetscPushErrorHandler(PetscMPIAbortErrorHandler, NULL);
    int size;
    MPI_Comm_size(PETSC_COMM_WORLD, &size);

    Mat matrix;
    PetscInt first;
    PetscInt end;
    MatCreateAIJ(PETSC_COMM_WORLD, ROWS, ROWS, PETSC_DETERMINE, PETSC_DETERMINE, 3, NULL, 2, NULL,
                 &matrix);
    MatGetOwnershipRange(matrix, &first, &end);
    for (PetscInt row = first; row < end; row++) {
        MatSetValue(matrix, row, row, 4, INSERT_VALUES);
        if (row > 0)
            MatSetValue(matrix, row, row - 1, -1, INSERT_VALUES);
        if (row + 1 < ROWS * size)
            MatSetValue(matrix, row, row + 1, -1, INSERT_VALUES);
    }
    MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY);
    MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);

    /* The right side is the sum of each row, so the answer is all ones. */
    Vec answer;
    Vec side;
    KSP solver;
    MatCreateVecs(matrix, &answer, &side);
    MatGetRowSum(matrix, side);
    KSPCreate(PETSC_COMM_WORLD, &solver);
    KSPSetOperators(solver, matrix, matrix);
    KSPSetTolerances(solver, 1e-12, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT);
    KSPSolve(solver, side, answer);

    PetscReal error;
    VecShift(answer, -1);
    VecNorm(answer, NORM_INFINITY, &error);
    PetscPrintf(PETSC_COMM_WORLD, "%s on %d ranks\n", error < 1e-8 ? "passed" : "wrong", size);
    KSPDestroy(&solver);
    VecDestroy(&side);
    VecDestroy(&answer);
    MatDestroy(&matrix);
    PetscFinalize();
    return 0;
}
