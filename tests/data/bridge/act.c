/* Does the one thing that its argument names, for a test to watch from outside. */
#include <beo-bridge.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *act;

static int is(const char *name)
{
    return strcmp(act, name) == 0;
}

static void communicate(int rank, int last)
{
    char text[64] = "nobody else may read this";
    int *numbers = calloc((size_t)last + 1, sizeof *numbers);
    if (is("barrier"))
        beo_barrier();
    if (is("bcast"))
        beo_bcast(text, sizeof text, BEO_CHAR, 1);
    if (is("reduce"))
        beo_reduce(&rank, numbers, 1, BEO_INT, BEO_SUM, 1);
    if (is("allreduce"))
        beo_allreduce(&rank, numbers, 1, BEO_INT, BEO_SUM);
    if (is("gather"))
        beo_gather(&rank, numbers, 1, BEO_INT, 1);
    free(numbers);
}

static void misbehave(int rank, int last)
{
    int numbers[2] = {0};
    if (is("exit") && rank == last)
        exit(0);
    if (is("abort") && rank == last)
        beo_abort(7, "the mesh is\033broken");
    if (is("no-rank") && rank == last)
        beo_send(numbers, 1, BEO_INT, last + 1, 0);
    if (is("no-name") && rank == 0)
        beo_call(last, "nosuch", NULL, 0);
    if (is("too-long") && rank == 0)
        beo_send(numbers, 2, BEO_INT, last, 0);
    if (is("too-long") && rank == last)
        beo_recv(numbers, 1, BEO_INT, 0, 0, NULL);
}

int main(int argc, char **argv)
{
    act = argc > 1 ? argv[1] : "";
    if (is("plain"))
        return 0;
    beo_init(&argc, &argv);
    int rank = beo_rank();
    int last = beo_size() - 1;
    communicate(rank, last);
    misbehave(rank, last);
    if (is("write")) {
        char name[32];
        snprintf(name, sizeof name, "rank-%d", rank);
        if (freopen(name, "w", stdout))
            printf("%d", rank);
    }
    if (is("idle")) { /* as a long computation does, it never calls the library again */
        beo_barrier();
        printf("rank %d idles\n", rank);
        fflush(stdout);
        sleep(300);
    }
    beo_finalize();
    return 0;
}
