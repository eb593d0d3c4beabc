/* bridge-farm.c - counts primes as a task farm. Rank 0 keeps a few calls open on every rank, so a
 * slow link leaves none idle, and a faster rank gets more of the work.
 *
 *     beo run --across a:8,b:8 bridge-farm.c
 */
#include <beo-bridge.h>
#include <stdio.h>
#include <stdlib.h>

#define TASKS 200
#define TASK_SIZE 10000
#define OPEN_PER_RANK 4

static int is_prime(int number)
{
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

static void count_primes(const void *argument, size_t size, beo_reply *reply)
{
    int first = *(const int *)argument * TASK_SIZE;
    int count = 0;
    (void)size;
    for (int number = first; number < first + TASK_SIZE; number++)
        count += is_prime(number);
    beo_return(reply, &count, sizeof count);
}

static void farm(void)
{
    int slots = OPEN_PER_RANK * beo_size();
    beo_future *futures = calloc((size_t)slots, sizeof *futures);
    int *tasks_of = calloc((size_t)beo_cluster_count(), sizeof *tasks_of);
    int task = 0;
    int primes = 0;
    for (; task < slots && task < TASKS; task++)
        futures[task] = beo_call(task % beo_size(), "count primes", &task, sizeof task);
    for (int slot; (slot = beo_first_ready(slots, futures)) >= 0; task++) {
        int count;
        beo_collect(&futures[slot], &count, sizeof count);
        primes += count;
        tasks_of[beo_cluster_of(slot % beo_size())]++;
        if (task < TASKS)
            futures[slot] = beo_call(slot % beo_size(), "count primes", &task, sizeof task);
    }
    printf("%d primes below %d\n", primes, TASKS * TASK_SIZE);
    for (int cluster = 0; cluster < beo_cluster_count(); cluster++)
        printf("%s did %d tasks\n", beo_cluster_name(cluster), tasks_of[cluster]);
    free(tasks_of);
    free(futures);
}

int main(int argc, char **argv)
{
    beo_register("count primes", count_primes);
    beo_init(&argc, &argv);
    if (beo_rank() == 0)
        farm();
    beo_finalize(); /* the other ranks serve calls from in here */
    return 0;
}
