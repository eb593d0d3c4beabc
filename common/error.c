#include "common/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void BEO_PRINTF(3, 0)
    describe(struct beo_error *err, const char *cause, const char *format, va_list args)
{
    if (!err)
        return;
    int saved = errno;
    struct beo_error fresh;
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    size_t used = strlen(fresh.text);
    if (cause)
        snprintf(fresh.text + used, sizeof fresh.text - used, ": %s", cause);
    *err = fresh;
    errno = saved;
}

int beo_fail(struct beo_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(err, NULL, format, args);
    va_end(args);
    return -1;
}

int beo_fail_errno(struct beo_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(err, strerror(errno), format, args);
    va_end(args);
    return -1;
}

int beo_fail_within(struct beo_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(err, err ? err->text : NULL, format, args);
    va_end(args);
    return -1;
}
