#include "provision/steps/tally.h"

size_t beo_tally_add(struct beo_tally *tally, const char *text)
{
    size_t known = tally->texts.count;
    size_t at = beo_names_add(&tally->texts, text);
    return ++*(at < known ? &tally->counts[at] : BEO_APPEND(tally->counts, known));
}

size_t beo_tally_count(const struct beo_tally *tally, const char *text)
{
    size_t at = beo_names_find(&tally->texts, text);
    return at == BEO_NOT_FOUND ? 0 : tally->counts[at];
}

const char *beo_tally_winner(const struct beo_tally *tally)
{
    size_t best = 0;
    for (size_t i = 1; i < tally->texts.count; i++)
        if (tally->counts[i] > tally->counts[best])
            best = i;
    return tally->texts.count ? tally->texts.items[best] : NULL;
}

void beo_tally_free(struct beo_tally *tally)
{
    beo_names_free(&tally->texts);
    free(tally->counts);
    tally->counts = NULL;
}
