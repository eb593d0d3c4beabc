/* Checks libbeo-bridge from within, on any number of ranks and clusters. Rank 0 prints "NAME ok"
 * for each check, and a wrong result aborts the job. */
#include <beo-bridge.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define TEXT(number) #number
#define LINE(number) "line " TEXT(number) ": "
#define CHECK(truth) ((truth) ? (void)0 : beo_abort(3, LINE(__LINE__) #truth))
#define MIB (1 << 20)

static int rank, size, last;

static int *pattern(int count, int seed)
{
    int *numbers = malloc(sizeof(int) * (size_t)count + 1);
    for (int i = 0; i < count; i++)
        numbers[i] = i ^ seed;
    return numbers;
}

static int is_pattern(const int *numbers, int count, int seed)
{
    while (count && numbers[count - 1] == ((count - 1) ^ seed))
        count--;
    return count == 0;
}

/* Round the ring, at sizes on both sides of a frame's. */
static void sizes(void)
{
    static const int counts[] = {0, 1, 16373, 16374, 16375, 32748, 32749, MIB};
    int before = (rank + last) % size;
    int *in = pattern(MIB, -1);
    for (int i = 0; i < (int)(sizeof counts / sizeof *counts); i++) {
        int *out = pattern(counts[i], rank + i);
        beo_request request;
        beo_status status;
        beo_isend(out, counts[i], BEO_INT, (rank + 1) % size, i, &request);
        beo_recv(in, MIB, BEO_INT, before, BEO_ANY_TAG, &status);
        beo_wait(&request, NULL);
        CHECK(status.source == before && status.tag == i && status.count == counts[i]);
        CHECK(is_pattern(in, counts[i], before + i) && !request);
        free(out);
    }
    free(in);
}

/* Every rank sends rank 0 a numbered series, which it takes by a changing mix of wildcards. */
static void order(void)
{
    enum {
        SERIES = 200
    };
    for (int i = 0; rank > 0 && i < SERIES; i++)
        beo_send(&i, 1, BEO_INT, 0, i % 3);
    int *due = calloc((size_t)size, sizeof *due);
    for (int i = 0; rank == 0 && i < SERIES * last; i++) {
        int source = 1 + i * 7 % last;
        int named = i % 2 && due[source] < SERIES;
        int number;
        beo_status status;
        beo_recv(&number, 1, BEO_INT, named ? source : BEO_ANY_SOURCE,
                 named && i % 4 == 1 ? due[source] % 3 : BEO_ANY_TAG, &status);
        CHECK(number == due[status.source]++ && status.tag == number % 3);
    }
    free(due);
}

/* Of two receives that match, the earlier gets the message, from near or far. */
static void posting_order(void)
{
    for (int source = 1; source < size; source++) {
        int got[4];
        beo_request requests[4];
        for (int i = 0; rank == 0 && i < 4; i++)
            beo_irecv(&got[i], 1, BEO_INT, i % 2 ? source : BEO_ANY_SOURCE, i < 2 ? 5 : BEO_ANY_TAG,
                      &requests[i]);
        if (rank == 0)
            CHECK(!beo_test(&requests[0], NULL));
        beo_barrier(); /* which BEO_ANY_TAG must not match */
        for (int i = 0; rank == source && i < 4; i++)
            beo_send(&i, 1, BEO_INT, 0, i ? 5 : 6);
        for (int i = 0; rank == 0 && i < 4; i++)
            CHECK(beo_waitany(4, requests, NULL) >= 0);
        if (rank == 0)
            CHECK(got[0] == 1 && got[1] == 2 && got[2] == 0 && got[3] == 3 &&
                  beo_waitany(4, requests, NULL) == -1);
    }
}

/* A large send needs its receive to be found while the receiver is inside plain MPI. */
static void mixing_with_mpi(void)
{
    int *numbers = pattern(MIB, rank);
    int near = size > 1 && beo_cluster_of(1) == 0;
    beo_request request = NULL;
    if (near && rank == 0)
        beo_irecv(numbers, MIB, BEO_INT, BEO_ANY_SOURCE, 0, &request);
    if (near && rank == 1)
        beo_send(numbers, MIB, BEO_INT, 0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    beo_wait(&request, NULL);
    CHECK(is_pattern(numbers, MIB, near && rank == 0 ? 1 : rank));
    free(numbers);
}

static long peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

/* A sender that runs ahead neither fills the receiver's memory nor hides a later message. */
static void flood(void)
{
    enum {
        COUNT = MIB / 4,
        MESSAGES = 120
    };
    int *numbers = pattern(COUNT, rank);
    beo_request requests[MESSAGES];
    long before = peak_megabytes();
    if (rank == last) {
        for (int i = 0; i < MESSAGES; i++)
            beo_isend(numbers, COUNT, BEO_INT, 0, 1, &requests[i]);
        beo_send(NULL, 0, BEO_INT, 0, 2);
        beo_waitall(MESSAGES, requests, NULL);
    } else if (rank == 0) {
        beo_recv(NULL, 0, BEO_INT, last, 2, NULL);
        CHECK(peak_megabytes() - before < 60);
        for (int i = 0; i < MESSAGES; i++) {
            numbers[COUNT - 1] = 0;
            beo_recv(numbers, COUNT, BEO_INT, last, 1, NULL);
            CHECK(is_pattern(numbers, COUNT, last));
        }
    }
    free(numbers);
}

/* Neither end calls the library until all of the message is in the receiver's buffer. */
static void overlap(void)
{
    enum {
        COUNT = 10 * MIB
    };
    if (beo_cluster_count() == 1 || (rank != 0 && rank != last))
        return;
    int *numbers = pattern(COUNT, rank);
    volatile int answer = 0;
    beo_request requests[2] = {NULL, NULL};
    if (rank == 0) {
        beo_irecv((int *)&answer, 1, BEO_INT, last, 0, &requests[0]);
        beo_isend(numbers, COUNT, BEO_INT, last, 0, &requests[1]);
        while (!answer)
            usleep(1000);
    } else {
        beo_irecv(numbers, COUNT, BEO_INT, 0, 0, &requests[0]);
        while (((volatile int *)numbers)[COUNT - 1] != COUNT - 1)
            usleep(1000);
        beo_send(&size, 1, BEO_INT, 0, 0);
    }
    beo_waitall(2, requests, NULL);
    CHECK(is_pattern(numbers, COUNT, 0));
    free(numbers);
}

static void collectives(void)
{
    int *all = calloc((size_t)size * 2, sizeof *all);
    for (int root = 0; root < size; root++) {
        int *numbers = pattern(50000, rank);
        beo_bcast(numbers, 50000, BEO_INT, root);
        CHECK(is_pattern(numbers, 50000, root));
        free(numbers);

        int mine[2] = {rank, root - rank};
        int most[2] = {-1, -1};
        beo_reduce(mine, rank == root ? most : NULL, 2, BEO_INT, BEO_MAX, root);
        CHECK(rank != root || (most[0] == last && most[1] == root));
        beo_gather(mine, rank == root ? all : NULL, 2, BEO_INT, root);
        for (int i = 0; rank == root && i < size; i++)
            CHECK(all[2 * i] == i && all[2 * i + 1] == root - i);
    }
    free(all);

    int64_t sum = (int64_t)rank << 32;
    unsigned least = 7U + (unsigned)(last - rank);
    float product = rank < 3 ? 2 : 1;
    beo_allreduce(&sum, &sum, 1, BEO_INT64, BEO_SUM);
    beo_allreduce(&least, &least, 1, BEO_UNSIGNED, BEO_MIN);
    beo_allreduce(&product, &product, 1, BEO_FLOAT, BEO_PROD);
    CHECK(sum == (int64_t)(size * last / 2) << 32 && least == 7);
    CHECK(product == (float)(1 << (size < 3 ? size : 3)));

    double part = 1.0 / (3 + rank * rank * 1000);
    double total, bounds[2];
    beo_allreduce(&part, &total, 1, BEO_DOUBLE, BEO_SUM);
    beo_allreduce((double[]){total, -total}, bounds, 2, BEO_DOUBLE, BEO_MAX);
    CHECK(bounds[0] == total && bounds[1] == -total);
}

static atomic_int arrivals;

static void arrive(const void *argument, size_t length, beo_reply *reply)
{
    (void)argument, (void)length;
    beo_return(reply, &(int){arrivals++}, sizeof(int));
}

static void barrier(void)
{
    int base = arrivals;
    beo_barrier();
    for (int late = 0; late < size; late++) {
        if (rank == late)
            usleep(20000);
        for (int i = 0; rank == late && i < size; i++)
            beo_collect(&(beo_future){beo_call(i, "arrive", NULL, 0)}, &(int){0}, sizeof(int));
        beo_barrier();
        CHECK(arrivals > base + late);
    }
}

static void echo(const void *argument, size_t length, beo_reply *reply)
{
    CHECK((uintptr_t)argument % _Alignof(max_align_t) == 0);
    beo_return(reply, argument, length);
}

/* Calls that wait for calls, on this rank too. */
static void fibonacci(const void *argument, size_t length, beo_reply *reply)
{
    int n = *(const int *)argument;
    int parts[2] = {n, 0};
    beo_future futures[2];
    for (int i = 0; n > 1 && i < 2; i++)
        futures[i] = beo_call((rank + i * n) % size, "fibonacci", &(int){n - 1 - i}, length);
    for (int i = 0; n > 1 && i < 2; i++)
        beo_collect(&futures[i], &parts[i], sizeof(int));
    beo_return(reply, &(int){parts[0] + parts[1]}, sizeof(int));
}

static void calls(void)
{
    enum {
        MANY = 1000
    };
    int *numbers = pattern(100000, rank);
    beo_future futures[MANY];
    for (int i = 0; i < size; i++)
        futures[i] = beo_call(i, "echo", numbers, 100000 * sizeof(int));
    beo_register("echo", echo); /* after others may have called it */
    for (int i; (i = beo_first_ready(size, futures)) >= 0;) {
        memset(numbers, 0, 100000 * sizeof(int));
        CHECK(beo_ready(futures[i]) && beo_result_size(futures[i]) == 100000 * sizeof(int));
        beo_collect(&futures[i], numbers, 100000 * sizeof(int));
        CHECK(is_pattern(numbers, 100000, rank));
    }
    free(numbers);

    for (int i = 0; i < MANY; i++)
        futures[i] = beo_call(last - rank, "arrive", NULL, 0);
    for (int i = 0, before = -1, now; i < MANY; i++, before = now) {
        beo_collect(&futures[i], &now, sizeof now);
        CHECK(now > before);
    }
    int result;
    beo_collect(&(beo_future){beo_call(0, "fibonacci", &(int){11}, sizeof(int))}, &result,
                sizeof result);
    CHECK(result == 89);
}

static void *converse(void *argument)
{
    int tag = (int)(intptr_t)argument;
    for (int i = 0, got; i < 50; i++) {
        beo_request request;
        beo_isend(&i, 1, BEO_INT, (rank + 1) % size, tag, &request);
        beo_recv(&got, 1, BEO_INT, tag % 2 ? BEO_ANY_SOURCE : (rank + last) % size, tag, NULL);
        beo_wait(&request, NULL);
        CHECK(got == i);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t talkers[3];
    for (intptr_t i = 0; i < 3; i++)
        pthread_create(&talkers[i], NULL, converse, (void *)i);
    for (int i = 0; i < 3; i++)
        pthread_join(talkers[i], NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {
        {"sizes", sizes},
        {"order", order},
        {"posting order", posting_order},
        {"mixing with MPI", mixing_with_mpi},
        {"flood", flood},
        {"overlap", overlap},
        {"collectives", collectives},
        {"barrier", barrier},
        {"calls", calls},
        {"threads", threads},
    };
    beo_register("arrive", arrive);
    beo_register("fibonacci", fibonacci);
    beo_init(&argc, &argv);
    rank = beo_rank();
    size = beo_size();
    last = size - 1;
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
        checks[i].run();
        beo_barrier();
        if (rank == 0)
            printf("%s ok\n", checks[i].name);
        fflush(stdout);
    }
    beo_finalize();
    return 0;
}
