/* tally.h - count how often each text comes. A zeroed struct is empty. */
#ifndef BEO_PROVISION_STEPS_TALLY_H
#define BEO_PROVISION_STEPS_TALLY_H

#include "common/names.h"

struct beo_tally {
    struct beo_names texts;
    size_t *counts;
};

/* Returns the new count. */
size_t beo_tally_add(struct beo_tally *tally, const char *text);
size_t beo_tally_count(const struct beo_tally *tally, const char *text);
/* The commonest text, the earliest among equals; NULL if there is none. */
const char *beo_tally_winner(const struct beo_tally *tally);
void beo_tally_free(struct beo_tally *tally);

#endif
