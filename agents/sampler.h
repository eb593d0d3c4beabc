/* sampler.h - runs the collectors, each at its own pace, and joins their readings into samples. */
#ifndef BEO_AGENTS_SAMPLER_H
#define BEO_AGENTS_SAMPLER_H

#include "common/detail.h"
#include "common/wire.h"

#include <stdio.h>

struct beo_sampler;

/* Opens what needs root, and starts no thread yet. root (a folder's descriptor), custom_folder and
 * log stay the caller's; the last two may be NULL. Each collector's note goes to log once. */
struct beo_sampler *beo_sampler_create(int root, const char *custom_folder, FILE *log);
/* Waits for any source that is stuck. Accepts NULL. */
void beo_sampler_destroy(struct beo_sampler *sampler);

/* The next sample, good until the next call. now_ms is CLOCK_BOOTTIME. Slow sources get wait_ms;
 * one that takes longer shows in a later sample, and one that sticks becomes unknown. */
const struct beo_sample *beo_sampler_take(struct beo_sampler *sampler, uint64_t now_ms,
                                          unsigned wait_ms);
const struct beo_custom_names *beo_sampler_names(const struct beo_sampler *sampler);

/* Appends the node's detail. Its rates are over the time since the last call, or unknown. */
void beo_sampler_detail(struct beo_sampler *sampler, uint64_t now_ms, unsigned wait_ms,
                        struct beo_detail *detail);
/* Frees what detail needed. Returns false if a source is stuck, and the call must be repeated. */
bool beo_sampler_end_detail(struct beo_sampler *sampler);

/* CLOCK_BOOTTIME, and the wall clock. */
uint64_t beo_boot_ms(void);
uint64_t beo_wall_ms(void);

#endif
