/* delay MILLISECONDS - copies standard input to standard output, each byte that much later. */
#include <poll.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

struct parcel {
    STAILQ_ENTRY(parcel) next;
    long long due_ns;
    ssize_t length;
    char bytes[16384];
};

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
    STAILQ_HEAD(, parcel) queue = STAILQ_HEAD_INITIALIZER(queue);
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    long long delay_ns = argc == 2 ? atoll(argv[1]) * 1000000 : 0;
    while (input.fd >= 0 || !STAILQ_EMPTY(&queue)) {
        struct parcel *parcel = STAILQ_FIRST(&queue);
        long long wait_ns = parcel ? parcel->due_ns - now_ns() : 1000000000;
        struct timespec wait = {wait_ns / 1000000000, wait_ns % 1000000000};
        if (wait_ns <= 0) {
            if (write(STDOUT_FILENO, parcel->bytes, (size_t)parcel->length) != parcel->length)
                return 1;
            STAILQ_REMOVE_HEAD(&queue, next);
            free(parcel);
        } else if (ppoll(&input, 1, &wait, NULL) > 0 && (parcel = malloc(sizeof *parcel))) {
            parcel->length = read(STDIN_FILENO, parcel->bytes, sizeof parcel->bytes);
            parcel->due_ns = now_ns() + delay_ns;
            if (parcel->length > 0) {
                STAILQ_INSERT_TAIL(&queue, parcel, next);
            } else {
                input.fd = -1;
                free(parcel);
            }
        }
    }
    return 0;
}
