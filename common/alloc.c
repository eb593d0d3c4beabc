#include "common/alloc.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("beo: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *beo_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *beo_resize(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count ? count : 1, size));
}

void *beo_grow(void *array, size_t count, size_t size)
{
    /* Capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        array = beo_resize(array, count * 2, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

char *beo_strdup(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}

char *beo_strndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *beo_vformat(const char *format, va_list args)
{
    char *text;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *beo_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = beo_vformat(format, args);
    va_end(args);
    return text;
}

void beo_replace(char **slot, const char *text)
{
    char *copy = beo_strdup(text);
    free(*slot);
    *slot = copy;
}
