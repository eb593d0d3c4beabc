/* Folding goes right to left, a round per number in the names. Each round merges the patterns
 * that differ only in their last unfolded number, so r1n1 r1n2 r2n1 r2n2 becomes r1n[1-2] r2n[1-2]
 * and then r[1-2]n[1-2]. */
#include "common/nodeset.h"

#include "common/buffer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* In a pattern, this stands between the part still to fold and the part that is done. */
#define CURSOR '\001'

static int compare_numbers(const void *a, const void *b)
{
    const char *left = *(char *const *)a;
    const char *right = *(char *const *)b;
    int longer = (int)strlen(left) - (int)strlen(right);
    return longer ? longer : strcmp(left, right);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool continues(const char *low, size_t offset, const char *number)
{
    char expected[BEO_NODESET_MAX_DIGITS + 8];
    int width = low[0] == '0' ? (int)strlen(low) : 0;
    snprintf(expected, sizeof expected, "%0*" PRIu64, width,
             (uint64_t)(strtoull(low, NULL, 10) + offset));
    return strcmp(expected, number) == 0;
}

static void add_ranges(struct beo_buffer *out, struct beo_list *numbers)
{
    char **items = numbers->items;
    if (numbers->count == 1) {
        beo_buffer_puts(out, items[0]);
        return;
    }
    qsort(items, numbers->count, sizeof *items, compare_numbers);
    for (size_t first = 0, end; first < numbers->count; first = end) {
        for (end = first + 1; end < numbers->count; end++)
            if (!continues(items[first], end - first, items[end]))
                break;
        beo_buffer_printf(out, "%c%s", first ? ',' : '[', items[first]);
        if (end - first > 1)
            beo_buffer_printf(out, "-%s", items[end - 1]);
    }
    beo_buffer_puts(out, "]");
}

/* Returns the pattern with the cursor in place of its next number, which goes to *number. */
static char *cut_number(const char *pattern, char **number)
{
    const char *cursor = strchrnul(pattern, CURSOR);
    const char *start = cursor;
    const char *end;
    do {
        for (end = start; end > pattern && !isdigit((unsigned char)end[-1]);)
            end--;
        for (start = end; start > pattern && isdigit((unsigned char)start[-1]);)
            start--;
    } while (end - start > BEO_NODESET_MAX_DIGITS);
    *number = beo_strndup(start, (size_t)(end - start));
    /* Without a number the cursor doubles, which keeps "n" apart from "1n". */
    return beo_format("%.*s%c%s%.*s%s", (int)(start - pattern), pattern, CURSOR,
                      start == end ? "\001" : "", (int)(cursor - end), end,
                      cursor + (*cursor != '\0'));
}

/* Returns whether any pattern still had a number. */
static bool fold_round(struct beo_list *patterns)
{
    struct beo_names keys = {0};
    struct beo_list *numbers = NULL;
    size_t key_count = 0;
    bool found = false;
    for (size_t i = 0; i < patterns->count; i++) {
        char *number;
        char *key = cut_number(patterns->items[i], &number);
        size_t at = beo_names_add(&keys, key);
        struct beo_list *group = at < key_count ? &numbers[at] : BEO_APPEND(numbers, key_count);
        found |= *number != '\0';
        beo_list_add_owned(group, number);
        free(key);
    }
    beo_list_free(patterns);
    for (size_t i = 0; i < key_count; i++) {
        const char *rest = strchr(keys.items[i], CURSOR) + 1;
        struct beo_buffer pattern = {0};
        beo_buffer_add(&pattern, keys.items[i], (size_t)(rest - keys.items[i]));
        add_ranges(&pattern, &numbers[i]);
        beo_buffer_puts(&pattern, rest + (*rest == CURSOR));
        beo_list_add_owned(patterns, beo_buffer_take(&pattern));
        beo_list_free(&numbers[i]);
    }
    free(numbers);
    beo_names_free(&keys);
    return found;
}

char *beo_nodeset_fold(char *const *names, size_t count)
{
    struct beo_list patterns = {0};
    char **sorted = beo_alloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = names[i];
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || strcmp(sorted[i], sorted[i - 1]) != 0)
            beo_list_add(&patterns, sorted[i]);
    free(sorted);
    while (fold_round(&patterns))
        continue;
    struct beo_buffer text = {0};
    for (size_t i = 0; i < patterns.count; i++)
        beo_buffer_printf(&text, "%s%s", i ? "," : "", patterns.items[i] + 1);
    beo_list_free(&patterns);
    return beo_buffer_take(&text);
}

char *beo_nodeset_fold_in_order(char *const *names, size_t count)
{
    char *text = beo_nodeset_fold(names, count);
    struct beo_names again = {0};
    bool same = beo_nodeset_expand(text, NULL, &again, NULL) == 0 && again.count == count;
    for (size_t i = 0; same && i < count; i++)
        same = strcmp(again.items[i], names[i]) == 0;
    beo_names_free(&again);
    if (same || count < 2)
        return text;
    free(text);
    char *left = beo_nodeset_fold_in_order(names, count / 2);
    char *right = beo_nodeset_fold_in_order(names + count / 2, count - count / 2);
    text = beo_format("%s,%s", left, right);
    free(left);
    free(right);
    return text;
}
