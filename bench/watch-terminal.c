/* watch-terminal COLS LINES SECONDS TEXT KEYS COMMAND... - runs a full-screen program on a
 * terminal of its own, and prints four figures: milliseconds until it shows TEXT; percent of a core
 * and bytes a second while left alone for SECONDS; and the longest time, in milliseconds, from one
 * of KEYS to the end of its answer. KEYS are pressed in five rounds, and each counts by its median.
 */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 5,
    MOST_KEYS = 64,
    QUIET_MS = 40, /* an answer has ended after this long with no output */
    PATIENCE_MS = 20000,
};

static char output[1 << 20];

static double milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void fail(const char *why)
{
    fprintf(stderr, "watch-terminal: %s\n", why);
    exit(1);
}

/* Reads into output at offset. Returns 0 if nothing comes in time. */
static size_t receive(int terminal, size_t offset, int wait_ms)
{
    if (poll(&(struct pollfd){terminal, POLLIN, 0}, 1, wait_ms) < 1)
        return 0;
    ssize_t count = read(terminal, output + offset, sizeof output - 1 - offset);
    if (count < 1)
        fail("the program ended, or never showed the text");
    output[offset + (size_t)count] = '\0';
    return (size_t)count;
}

static double bytes_during(int terminal, double span_ms)
{
    double bytes = 0;
    for (double end = milliseconds(CLOCK_MONOTONIC) + span_ms; milliseconds(CLOCK_MONOTONIC) < end;)
        bytes += (double)receive(terminal, 0, 10);
    return bytes;
}

static double answer_time(int terminal, char key)
{
    double start = milliseconds(CLOCK_MONOTONIC);
    if (write(terminal, &key, 1) != 1 || !receive(terminal, 0, PATIENCE_MS))
        fail("a key got no answer");
    double end;
    do
        end = milliseconds(CLOCK_MONOTONIC);
    while (receive(terminal, 0, QUIET_MS));
    return end - start;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double slowest_key(int terminal, const char *keys)
{
    static double times[MOST_KEYS][ROUNDS];
    size_t count = strnlen(keys, MOST_KEYS);
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < count; i++)
            times[i][round] = answer_time(terminal, keys[i]);
    double slowest = 0;
    for (size_t i = 0; i < count; i++) {
        qsort(times[i], ROUNDS, sizeof **times, compare);
        slowest = times[i][ROUNDS / 2] > slowest ? times[i][ROUNDS / 2] : slowest;
    }
    return slowest;
}

int main(int argc, char **argv)
{
    if (argc < 7)
        fail("usage: watch-terminal COLS LINES SECONDS TEXT KEYS COMMAND...");
    struct winsize size = {(unsigned short)atoi(argv[2]), (unsigned short)atoi(argv[1]), 0, 0};
    double idle_ms = 1e3 * atof(argv[3]);
    double start = milliseconds(CLOCK_MONOTONIC);
    int terminal;
    pid_t child = forkpty(&terminal, NULL, NULL, &size);
    if (child == 0) {
        execvp(argv[6], argv + 6);
        _exit(127);
    }
    clockid_t cpu;
    if (child < 0 || clock_getcpuclockid(child, &cpu) != 0)
        fail("cannot start the program");
    for (size_t length = 0, count; !strstr(output, argv[4]); length += count)
        if (!(count = receive(terminal, length, PATIENCE_MS)))
            fail("the program never showed the text");
    double first_ms = milliseconds(CLOCK_MONOTONIC) - start;

    bytes_during(terminal, idle_ms > 0 ? 1000 : 0);
    double cpu_ms = milliseconds(cpu);
    double bytes = bytes_during(terminal, idle_ms);
    cpu_ms = milliseconds(cpu) - cpu_ms;
    double key_ms = slowest_key(terminal, argv[5]);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    printf("%.1f %.3f %.0f %.2f\n", first_ms, idle_ms > 0 ? 100 * cpu_ms / idle_ms : 0,
           idle_ms > 0 ? 1e3 * bytes / idle_ms : 0, key_ms);
    return 0;
}
