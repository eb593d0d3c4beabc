/* The library that `beo bench hpl` preloads into hpcc, to get HPL without the rest.
 *
 * hpcc runs a dozen other tests first, which cannot be turned off, grow with HPL's matrix and send
 * gigabytes. So until its report says that HPL begins, each rank is shown a world of one and a tiny
 * input. HPL then reads the input again, and gets the real one and, if wanted, the real world. */
#define _GNU_SOURCE
#include "stand_in.h"

#include <mpi.h>
#include <stdint.h>
#include <string.h>

static int hpl_has_begun;
static int is_together;

/* HPL's first call is MPI_Comm_rank. Each rank has a folder, and so a report, of its own. */
static void look_for_hpl(void)
{
    static const char mark[] = "Begin of HPL section.\n";
    char last[sizeof mark] = "";
    FILE *report = hpl_has_begun ? NULL : fopen("hpccoutf.txt", "r");
    if (!report)
        return;
    hpl_has_begun = fseek(report, 1 - (long)sizeof mark, SEEK_END) == 0 &&
                    fgets(last, sizeof last, report) && strcmp(last, mark) == 0 &&
                    rename("real", "hpccinf.txt") == 0;
    is_together = hpl_has_begun && strcmp(getenv("BEO_HPL"), "together") == 0;
    fclose(report);
}

static MPI_Comm shown(MPI_Comm comm)
{
    return comm == MPI_COMM_WORLD && !is_together ? MPI_COMM_SELF : comm;
}

// clang-format off
#define ARGUMENT(type, number) _Generic(argument##number, \
    MPI_Comm: shown((MPI_Comm)(uintptr_t)argument##number), default: argument##number)
#define CALL(name, ...) STAND_IN(MPI_##name, , , (EACH(PARAMETER, __VA_ARGS__)), \
                                 (EACH(ARGUMENT, __VA_ARGS__)))
#include "calls.h"

CALL(Comm_size, COMM, int *)
STAND_IN(MPI_Comm_rank, look_for_hpl(), , (COMM comm, int *rank), (shown(comm), rank))
// clang-format on
