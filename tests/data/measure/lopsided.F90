! Rank 1 sleeps while the others wait for it. -DF08 or -DMODULE choose the binding.
program lopsided
#if defined F08
    use mpi_f08
#elif defined MODULE
    use mpi
#else
    include 'mpif.h'
#endif
    integer :: rank, total, round, code
    call MPI_Init(code)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
    if (rank == 1) call sleep(1)
    do round = 1, 5
        call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, code)
    end do
    call MPI_Barrier(MPI_COMM_WORLD, code)
    if (rank == 0) print '(a, i0)', 'sum ', total
    call MPI_Finalize(code)
end program
