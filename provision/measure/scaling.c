#include "provision/measure/scaling.h"

#include "common/buffer.h"
#include "common/list.h"
#include "common/text.h"
#include "common/units.h"
#include "provision/placement/hostfile.h"

#include <inttypes.h>
#include <string.h>

/* So that the product with any number of ranks fits. */
#define MAX_FACTOR_DIGITS 11

size_t beo_scaling_doublings(int64_t most, int64_t *ranks)
{
    size_t count = 0;
    for (int64_t next = 1; next < most; next *= 2)
        ranks[count++] = next;
    ranks[count] = most;
    return count + 1;
}

size_t beo_scaling_parse(const char *list, int64_t *ranks, struct beo_error *err)
{
    struct beo_list words = {0};
    size_t count = 0;
    beo_list_split(&words, list, ", ");
    int result = words.count && words.count <= BEO_SCALING_MAX_POINTS
                     ? 0
                     : beo_fail(err, "give 1 to %d numbers, such as 1,4,9", BEO_SCALING_MAX_POINTS);
    for (size_t i = 0; result == 0 && i < words.count; i++) {
        int64_t value = 0;
        size_t at = 0;
        result = beo_parse_integer(words.items[i], 1, BEO_MAX_RANKS, &value, err);
        while (at < count && ranks[at] < value)
            at++;
        if (at < count && ranks[at] == value)
            continue;
        memmove(ranks + at + 1, ranks + at, (count++ - at) * sizeof *ranks);
        ranks[at] = value;
    }
    beo_list_free(&words);
    return result == 0 ? count : 0;
}

char *beo_scaling_fill(const char *word, int64_t ranks)
{
    struct beo_buffer filled = {0};
    while (*word) {
        size_t digits = *word == '{' ? strspn(word + 1, "0123456789") : 0;
        const char *ending = digits ? "*ranks}" : "ranks}";
        if (*word != '{' || digits > MAX_FACTOR_DIGITS ||
            !beo_text_starts(word + 1 + digits, ending)) {
            beo_buffer_add(&filled, word++, 1);
            continue;
        }
        beo_buffer_printf(&filled, "%" PRId64,
                          ranks * (digits ? (int64_t)strtoll(word + 1, NULL, 10) : 1));
        word += 1 + digits + strlen(ending);
    }
    return beo_buffer_take(&filled);
}

double beo_scaling_speedup(bool weak, double first_ranks, double first_s, double ranks,
                           double seconds)
{
    return (weak ? ranks : first_ranks) * first_s / seconds;
}
