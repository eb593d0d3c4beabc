/* stand_in.h - for a preloaded library: define MPI_X and PMPI_X as calls to the next of that name,
 * from the rows of calls.h. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void *next_definition(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    if (!function) {
        fprintf(stderr, "beo: this MPI has no %s\n", name);
        abort();
    }
    return function;
}

// clang-format off
#define IN const void *
#define OUT void *
#define INTS const int *
#define TYPE MPI_Datatype
#define COMM MPI_Comm
#define REQUEST MPI_Request *
#define STATUS MPI_Status *

/* EACH(F, a, b) is F(a, 2), F(b, 1). */
#define EACH1(F, type) F(type, 1)
#define EACH2(F, type, ...) F(type, 2), EACH1(F, __VA_ARGS__)
#define EACH3(F, type, ...) F(type, 3), EACH2(F, __VA_ARGS__)
#define EACH4(F, type, ...) F(type, 4), EACH3(F, __VA_ARGS__)
#define EACH5(F, type, ...) F(type, 5), EACH4(F, __VA_ARGS__)
#define EACH6(F, type, ...) F(type, 6), EACH5(F, __VA_ARGS__)
#define EACH7(F, type, ...) F(type, 7), EACH6(F, __VA_ARGS__)
#define EACH8(F, type, ...) F(type, 8), EACH7(F, __VA_ARGS__)
#define EACH9(F, type, ...) F(type, 9), EACH8(F, __VA_ARGS__)
#define EACH10(F, type, ...) F(type, 10), EACH9(F, __VA_ARGS__)
#define EACH11(F, type, ...) F(type, 11), EACH10(F, __VA_ARGS__)
#define EACH12(F, type, ...) F(type, 12), EACH11(F, __VA_ARGS__)
#define THIRTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, ...) m
#define EACH(F, ...) THIRTEENTH(__VA_ARGS__, EACH12, EACH11, EACH10, EACH9, EACH8, EACH7, EACH6, \
                                EACH5, EACH4, EACH3, EACH2, EACH1, 0)(F, __VA_ARGS__)
#define PARAMETER(type, number) type argument##number

#define STAND_IN(function, before, after, parameters, arguments) \
    int function parameters \
    { \
        static __typeof__(function) *next; \
        if (!next) \
            next = (__typeof__(function) *)next_definition(#function); \
        before; \
        int result = next arguments; \
        after; \
        return result; \
    }
#define BOTH(name, ...) STAND_IN(MPI_##name, __VA_ARGS__) STAND_IN(PMPI_##name, __VA_ARGS__)
// clang-format on
