/* alloc.h - allocation that cannot fail: running out of memory ends the program.
 * Inputs are bounded where they are read, so callers never check these results. Needs libc only. */
#ifndef BEO_COMMON_ALLOC_H
#define BEO_COMMON_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define BEO_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define BEO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Appends a zeroed element to a heap array that holds count elements, and yields a pointer to it.
 * The array starts as NULL and grows only through this macro. */
#define BEO_APPEND(array, count) \
    ((array) = beo_grow((array), (count), sizeof *(array)), &(array)[(count)++])

/* Everything returned here is released with free(). */
void *beo_alloc(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *beo_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
void *beo_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *beo_strdup(const char *text); /* NULL for NULL */
char *beo_strndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *beo_format(const char *format, ...) BEO_PRINTF(1, 2) __attribute__((returns_nonnull));
char *beo_vformat(const char *format, va_list args) BEO_PRINTF(1, 0);

/* Frees *slot and stores a copy of text (which may be NULL) there. */
void beo_replace(char **slot, const char *text);

#endif
