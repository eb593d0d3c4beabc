/* The checks on a program's arguments, and the ways in which a rank ends early. */
#include "bridge/rank.h"

#include "common/text.h"
#include "common/units.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LINGER_S 0.5
#define SPEAKER_LEAD_MS 700

/* Not exit(): other threads still run, and MPI's handlers may wait for ranks that are gone. */
static _Noreturn void leave(int status)
{
    if (beo_self.gateway) { /* it has others to tell */
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        pthread_timedjoin_np(beo_self.gateway->thread, NULL, &deadline);
    }
    if (ftrylockfile(stdout) == 0)
        fflush(stdout);
    _exit(status);
}

static void print(const char *why)
{
    dprintf(STDERR_FILENO, "beo-bridge: %s\n", why);
}

/* The launcher kills the others when one rank exits, so the one that explains goes first. */
void beo_rank_end(const char *why, bool at_once)
{
    shutdown(beo_self.channel->in.fd, SHUT_RDWR);
    if (!at_once)
        poll(NULL, 0, SPEAKER_LEAD_MS);
    if (why)
        print(why);
    leave(EXIT_FAILURE);
}

void beo_abort(int status, const char *why)
{
    struct beo_error text;
    beo_fail(&text, "%s", why ? why : "aborted");
    if (beo_self.running)
        beo_fail_within(&text, "rank %d, on %s", beo_self.rank,
                        beo_self.sites[beo_self.ticket.cluster].name);
    beo_lock(); /* it is recursive */
    print(beo_text_clean(text.text, false));
    if (beo_self.channel) {
        double deadline = beo_monotonic_seconds() + LINGER_S;
        beo_channel_say(beo_self.channel, BEO_FRAME_ABORT, text.text, strlen(text.text));
        while (!beo_channel_linger(beo_self.channel) && beo_monotonic_seconds() < deadline)
            poll(NULL, 0, 1);
    }
    leave(status % 256 ? status : EXIT_FAILURE);
}

void beo_rank_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *why = beo_vformat(format, args);
    va_end(args);
    beo_abort(EXIT_FAILURE, why);
}

void beo_check_running(const char *call)
{
    if (!beo_self.running)
        beo_rank_fail("%s comes %s", call,
                      beo_self.finishing ? "after beo_finalize" : "before beo_init");
}

void beo_check_rank(const char *call, int rank)
{
    beo_check_running(call);
    if (rank < 0 || rank >= beo_self.size)
        beo_rank_fail("%s: there is no rank %d among %d", call, rank, beo_self.size);
}

size_t beo_type_size(beo_type type)
{
    static const uint8_t sizes[] = {
        [BEO_BYTE] = 1,
        [BEO_CHAR] = sizeof(char),
        [BEO_INT] = sizeof(int),
        [BEO_UNSIGNED] = sizeof(unsigned),
        [BEO_LONG] = sizeof(long),
        [BEO_INT64] = sizeof(int64_t),
        [BEO_UINT64] = sizeof(uint64_t),
        [BEO_FLOAT] = sizeof(float),
        [BEO_DOUBLE] = sizeof(double),
    };
    return sizes[type];
}

size_t beo_check_buffer(const char *call, const void *buffer, int count, beo_type type)
{
    beo_check_running(call);
    if ((unsigned)type > BEO_DOUBLE)
        beo_rank_fail("%s: the type is not BEO_INT, BEO_DOUBLE or the like", call);
    if (type == BEO_LONG && beo_self.longs_differ)
        beo_rank_fail("%s: long has different sizes on these clusters; use BEO_INT64", call);
    if (count < 0)
        beo_rank_fail("%s: the count is %d", call, count);
    if (count && !buffer)
        beo_rank_fail("%s: the buffer is NULL", call);
    return (size_t)count * beo_type_size(type);
}
