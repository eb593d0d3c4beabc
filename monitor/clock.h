/* clock.h - the head's two clocks, read together. */
#ifndef BEO_MONITOR_CLOCK_H
#define BEO_MONITOR_CLOCK_H

#include <stdint.h>
#include <time.h>

struct beo_moment {
    int64_t wall_ms;   /* since the epoch; it may step */
    int64_t steady_ms; /* never steps, and runs on while the head is suspended */
};

static inline int64_t beo_clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline struct beo_moment beo_moment_now(void)
{
    return (struct beo_moment){beo_clock_ms(CLOCK_REALTIME), beo_clock_ms(CLOCK_BOOTTIME)};
}

#endif
