#include "provision/measure/links.h"

#include "provision/measure/figure.h"

#include <math.h>
#include <string.h>

#define SLOW_SHARE 0.5
#define LAG_FACTOR 3
#define LAG_MARGIN_S 200e-6
#define CONFIRMING_TRIES 3
#define SAMPLES_OF_A_NODE 2

void beo_links_start(struct beo_links *links, size_t count)
{
    *links = (struct beo_links){count, beo_alloc(count * count, sizeof *links->cells), .pair = {0}};
    for (size_t i = 0; i < count * count; i++)
        links->cells[i] = (struct beo_link){.latency_s = NAN, .bytes_per_s = NAN};
}

void beo_links_free(struct beo_links *links)
{
    free(links->cells);
    beo_names_free(&links->faults);
}

struct beo_link *beo_link_of(const struct beo_links *links, size_t from, size_t to)
{
    return &links->cells[from * links->count + to];
}

static void record(struct beo_link *link, double latency_s, double rate, const char *fault)
{
    link->latency_s = fmin(link->latency_s, latency_s);
    link->bytes_per_s = fmax(link->bytes_per_s, rate);
    link->fault = isnan(link->bytes_per_s) ? fault : NULL;
    /* A failure has had its patience already, so one more confirms it. */
    link->tries += fault ? CONFIRMING_TRIES - 1 : 1;
}

/* Reads whole numbers, and returns how many. */
static size_t read_numbers(const char **text, double *numbers, size_t most)
{
    size_t count = 0;
    for (size_t digits; count < most && **text == ' '; *text += 1 + digits) {
        if (!(digits = strspn(*text + 1, "0123456789")) || digits > 15)
            break;
        numbers[count++] = (double)strtoull(*text + 1, NULL, 10);
    }
    return count;
}

void beo_links_take(struct beo_links *links, const char *line)
{
    double numbers[5];
    const char *rest = line + strnlen(line, 4);
    size_t count = read_numbers(&rest, numbers, BEO_COUNT(numbers));
    if (count < 2 || fmax(numbers[0], numbers[1]) >= (double)links->count ||
        numbers[0] == numbers[1])
        return;
    size_t a = (size_t)numbers[0];
    size_t b = (size_t)numbers[1];
    if (strncmp(line, "link", 4) == 0 && count == 5) {
        record(beo_link_of(links, a, b), numbers[2] / 1e9, numbers[3], NULL);
        record(beo_link_of(links, b, a), numbers[2] / 1e9, numbers[4], NULL);
    } else if (strncmp(line, "fail", 4) == 0 && *rest) {
        size_t fault = beo_names_add(&links->faults, rest + 1);
        record(beo_link_of(links, a, b), NAN, NAN, links->faults.items[fault]);
        record(beo_link_of(links, b, a), NAN, NAN, links->faults.items[fault]);
    } else if (strncmp(line, "size", 4) == 0 && count == 4 && numbers[2] && numbers[3] &&
               links->size_count < BEO_LINKS_MAX_SIZES) {
        links->pair[0] = a;
        links->pair[1] = b;
        links->size_bytes[links->size_count] = numbers[2];
        links->size_s[links->size_count++] = numbers[3] / 1e9;
    }
}

/* A bad node spoils one link of every other node, so each node is first summed up by its better
 * links, and the cluster then by its better nodes. */
static double typical_of(const struct beo_links *links, bool of_rate)
{
    double share = of_rate ? 0.75 : 0.25;
    double *levels = beo_alloc(links->count, sizeof *levels);
    double *values = beo_alloc(2 * links->count, sizeof *values);
    for (size_t i = 0; i < links->count; i++) {
        for (size_t j = 0; j < 2 * links->count; j++) {
            const struct beo_link *link =
                j % 2 ? beo_link_of(links, i, j / 2) : beo_link_of(links, j / 2, i);
            values[j] = of_rate ? link->bytes_per_s : link->latency_s;
        }
        levels[i] = beo_quantile(values, 2 * links->count, share);
    }
    double typical = beo_quantile(levels, links->count, share);
    free(values);
    free(levels);
    return typical;
}

struct beo_link beo_links_typical(const struct beo_links *links)
{
    return (struct beo_link){.latency_s = typical_of(links, false),
                             .bytes_per_s = typical_of(links, true)};
}

bool beo_links_typical_pair(const struct beo_links *links, struct beo_link_step *step)
{
    double typical = typical_of(links, true);
    double nearest = INFINITY;
    for (size_t a = 0; a < links->count; a++)
        for (size_t b = a + 1; b < links->count; b++) {
            double distance = fabs(beo_link_of(links, a, b)->bytes_per_s - typical) +
                              fabs(beo_link_of(links, b, a)->bytes_per_s - typical);
            if (distance < nearest) {
                nearest = distance;
                *step = (struct beo_link_step){BEO_STEP_SIZES, a, b};
            }
        }
    return isfinite(nearest);
}

enum beo_link_ill beo_link_judge(const struct beo_link *link, const struct beo_link *typical)
{
    if (link->fault)
        return BEO_LINK_BROKEN;
    if (link->bytes_per_s < SLOW_SHARE * typical->bytes_per_s)
        return BEO_LINK_SLOW;
    bool lags = link->latency_s > LAG_FACTOR * typical->latency_s &&
                link->latency_s > typical->latency_s + LAG_MARGIN_S;
    return lags ? BEO_LINK_LAGS : BEO_LINK_SOUND;
}

/* The pair's worse direction. */
static struct beo_link_finding judge_pair(const struct beo_links *links,
                                          const struct beo_link *typical, size_t a, size_t b)
{
    bool back = beo_link_of(links, b, a)->bytes_per_s < beo_link_of(links, a, b)->bytes_per_s;
    const struct beo_link *link = back ? beo_link_of(links, b, a) : beo_link_of(links, a, b);
    return (struct beo_link_finding){beo_link_judge(link, typical), a, b, *link};
}

/* Marks the nodes most of whose links are bad, the worst first, since the links to a bad node say
 * nothing about their other ends. The caller frees the result. */
static bool *find_bad_nodes(const struct beo_links *links, const struct beo_link *typical)
{
    bool *is_bad = beo_alloc(links->count, sizeof *is_bad);
    size_t *bad = beo_alloc(links->count, sizeof *bad);
    size_t *tried = beo_alloc(links->count, sizeof *tried);
    for (size_t a = 0; a < links->count; a++)
        for (size_t b = 0; b < links->count; b++) {
            bad[a] += judge_pair(links, typical, a, b).ill != BEO_LINK_SOUND;
            tried[a] += beo_link_of(links, a, b)->tries > 0;
        }
    for (;;) {
        size_t worst = BEO_NOT_FOUND;
        for (size_t a = 0; a < links->count; a++)
            if (!is_bad[a] && bad[a] > 1 && 2 * bad[a] > tried[a] &&
                (worst == BEO_NOT_FOUND || bad[a] * tried[worst] > bad[worst] * tried[a]))
                worst = a;
        if (worst == BEO_NOT_FOUND)
            break;
        is_bad[worst] = true;
        for (size_t a = 0; a < links->count; a++) {
            bad[a] -= judge_pair(links, typical, a, worst).ill != BEO_LINK_SOUND;
            tried[a] -= beo_link_of(links, a, worst)->tries > 0;
        }
    }
    free(tried);
    free(bad);
    return is_bad;
}

static int by_rate(const void *left, const void *right)
{
    const struct beo_link *a = &((const struct beo_link_finding *)left)->link;
    const struct beo_link *b = &((const struct beo_link_finding *)right)->link;
    double rate_a = a->fault ? -1 : a->bytes_per_s;
    double rate_b = b->fault ? -1 : b->bytes_per_s;
    return (rate_a > rate_b) - (rate_a < rate_b);
}

/* Every bad-looking pair, the worst first. A bad node is its pair's a, and *is_bad marks them. */
static struct beo_link_finding *list_bad_pairs(const struct beo_links *links, bool **is_bad,
                                               size_t *count)
{
    struct beo_link typical = beo_links_typical(links);
    struct beo_link_finding *pairs = NULL;
    *is_bad = find_bad_nodes(links, &typical);
    *count = 0;
    for (size_t a = 0; a < links->count; a++)
        for (size_t b = a + 1; b < links->count; b++) {
            struct beo_link_finding pair = (*is_bad)[b] ? judge_pair(links, &typical, b, a)
                                                        : judge_pair(links, &typical, a, b);
            if (pair.ill != BEO_LINK_SOUND)
                *BEO_APPEND(pairs, *count) = pair;
        }
    if (pairs)
        qsort(pairs, *count, sizeof *pairs, by_rate);
    return pairs;
}

size_t beo_links_suspects(const struct beo_links *links, struct beo_link_step *steps)
{
    bool *is_bad = NULL;
    size_t pair_count = 0;
    size_t count = 0;
    struct beo_link_finding *pairs = list_bad_pairs(links, &is_bad, &pair_count);
    size_t *samples = beo_alloc(links->count, sizeof *samples);
    for (size_t i = 0; i < pair_count; i++)
        if (pairs[i].link.tries >= CONFIRMING_TRIES && !is_bad[pairs[i].b])
            samples[pairs[i].a]++;
    for (size_t i = 0; i < pair_count; i++) {
        const struct beo_link_finding *pair = &pairs[i];
        if (pair->link.tries >= CONFIRMING_TRIES ||
            (is_bad[pair->a] && (is_bad[pair->b] || samples[pair->a]++ >= SAMPLES_OF_A_NODE)))
            continue;
        for (int tries = pair->link.tries;
             tries < CONFIRMING_TRIES && count < BEO_LINKS_MAX_RETESTS; tries++)
            steps[count++] = (struct beo_link_step){BEO_STEP_LINK, pair->a, pair->b};
    }
    free(samples);
    free(pairs);
    free(is_bad);
    return count;
}

struct beo_link_finding *beo_links_findings(const struct beo_links *links, size_t *count)
{
    bool *is_bad = NULL;
    size_t pair_count = 0;
    struct beo_link_finding *pairs = list_bad_pairs(links, &is_bad, &pair_count);
    bool *named = beo_alloc(links->count, sizeof *named);
    *count = 0;
    for (size_t i = 0; i < pair_count; i++) {
        struct beo_link_finding pair = pairs[i];
        if (pair.link.tries < CONFIRMING_TRIES || is_bad[pair.b] || named[pair.a])
            continue;
        named[pair.a] = is_bad[pair.a];
        pair.b = is_bad[pair.a] ? pair.a : pair.b;
        pairs[(*count)++] = pair;
    }
    free(named);
    free(is_bad);
    return pairs;
}
