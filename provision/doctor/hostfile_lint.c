#include "provision/doctor/hostfile_lint.h"

#include "common/names.h"
#include "common/text.h"
#include "common/units.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

struct lint {
    int openmpi;
    struct beo_names hosts;
    size_t ranks, last_rank; /* of a rankfile */
    struct beo_error *err;
};

static bool is_key(const char *word, const char *keys)
{
    char *key = beo_format(" %.*s ", (int)strcspn(word, "="), word);
    bool found = strchr(word, '=') && strstr(keys, key);
    free(key);
    return found;
}

static int lint_hydra(struct lint *lint, const struct beo_list *words)
{
    const char *count = strchr(words->items[0], ':');
    int64_t number;
    if (count && count[1] && beo_parse_integer(count + 1, 1, INT_MAX, &number, NULL) < 0)
        return beo_fail(lint->err, "Hydra needs a count above 0 after the colon in '%s'",
                        words->items[0]);
    for (size_t i = 1; i < words->count; i++)
        if (!is_key(words->items[i], " user binding "))
            return beo_fail(lint->err, "Hydra does not know '%s'; its lines are NAME:COUNT",
                            words->items[i]);
    beo_names_add(&lint->hosts, words->items[0]);
    return 0;
}

/* "rank 0=n1 slot=2". Version 5 is content with less. */
static int lint_rank(struct lint *lint, const struct beo_list *words)
{
    if (words->count < 2 || !strchr(words->items[1], '='))
        return beo_fail(lint->err, "a rankfile's lines are rank N=NAME slot=CORES");
    if (lint->openmpi < 5 && (words->count < 3 || !is_key(words->items[2], " slot slots ")))
        return beo_fail(lint->err, "Open MPI 4 needs slot= on each line of a rankfile");
    size_t rank = strtoul(words->items[1], NULL, 10);
    lint->last_rank = rank > lint->last_rank ? rank : lint->last_rank;
    lint->ranks++;
    return 0;
}

static int lint_openmpi(struct lint *lint, const struct beo_list *words)
{
    const char *name = words->items[0];
    if (strcmp(name, "rank") == 0)
        return lint_rank(lint, words);
    if (strchr(name, ':') && strchr(name, ':') == strrchr(name, ':'))
        return beo_fail(lint->err, "'%s' is Hydra's form; Open MPI's is NAME slots=COUNT", name);
    int64_t slots = -1;
    int64_t most = INT_MAX;
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        if (!strchr(word, '='))
            return beo_fail(lint->err, "Open MPI ignores '%s'; its lines are NAME slots=COUNT",
                            word);
        int64_t *count = is_key(word, " slots count cpu ")                           ? &slots
                         : is_key(word, " max_slots max-slots slots_max slots-max ") ? &most
                                                                                     : NULL;
        if (count ? beo_parse_integer(strchr(word, '=') + 1, 0, INT_MAX, count, NULL) < 0
                  : !is_key(word, " username user-name user_name port "))
            return beo_fail(lint->err,
                            "Open MPI does not know '%s'; its lines are NAME slots=COUNT", word);
    }
    if (most < slots)
        return beo_fail(lint->err, "max_slots is below slots");
    if (slots >= 0 && beo_names_has(&lint->hosts, name))
        return beo_fail(lint->err, "%s comes again with a count, which Open MPI refuses", name);
    beo_names_add(&lint->hosts, name);
    return 0;
}

/* Open MPI allows blanks round an equals sign. */
static void close_up(char *line)
{
    char *to = line;
    for (const char *from = line; *from;) {
        size_t blanks = strspn(from, " \t");
        if (!blanks)
            *to++ = *from++;
        else if (*(from += blanks) != '=' && to > line && to[-1] != '=')
            *to++ = ' ';
    }
    *to = '\0';
}

static int lint_line(struct lint *lint, char *line)
{
    bool hydra = !lint->openmpi;
    line[strcspn(line, "#")] = '\0';
    if (!hydra && strchr(line, '\r'))
        return beo_fail(lint->err, "the line ends in CR, as Windows saves it");
    if (!hydra)
        close_up(line);
    struct beo_list words = {0};
    beo_list_split(&words, line, " \t\r");
    int result = 0;
    if (words.count && strpbrk(words.items[0], "[],;*\"'"))
        result =
            beo_fail(lint->err, "no launcher expands '%s'; give each host a line", words.items[0]);
    else if (words.count)
        result = (hydra ? lint_hydra : lint_openmpi)(lint, &words);
    beo_list_free(&words);
    return result;
}

int beo_hostfile_lint(const char *text, const char *path, int openmpi, struct beo_error *err)
{
    if (beo_text_starts(text, "\xef\xbb\xbf"))
        return beo_fail(err, "%s:1: the file begins with a byte order mark", path);
    struct lint lint = {.openmpi = openmpi, .err = err};
    char *copy = beo_strdup(text);
    size_t number = 0;
    int result = 0;
    for (char *cursor = copy, *line; result == 0 && (line = strsep(&cursor, "\n")); number++)
        result = lint_line(&lint, line);
    if (result < 0)
        beo_fail_within(err, "%s:%zu", path, number);
    else if (lint.ranks && lint.last_rank >= lint.ranks && openmpi < 5)
        result = beo_fail(err, "%s: the ranks have a gap, which Open MPI 4 refuses", path);
    else if (!lint.hosts.count && !lint.ranks)
        result = beo_fail(err, "%s: lists no hosts%s", path,
                          openmpi ? "" : ", so Hydra runs every rank on this machine");
    beo_names_free(&lint.hosts);
    free(copy);
    return result;
}
