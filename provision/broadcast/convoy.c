/* convoy.c - sort nodes into chains by what they lack.
 *
 * A chain carries only what all its nodes lack, and each gets the rest directly. So a node joins
 * the neediest one's chain as long as most of that one's load stays in it. */
#include "provision/broadcast/receiver.h"

#include "common/text.h"

#include <string.h>

#define HEADER_BYTES 512

static uint64_t shared_load(const struct beo_manifest *manifest, const beo_place *ours,
                            const beo_place *theirs)
{
    uint64_t load = 0;
    for (size_t i = 0; i < manifest->count; i++)
        if (ours[i] && ours[i] == theirs[i] && manifest->entries[i].twin == BEO_NOT_FOUND)
            load += HEADER_BYTES + manifest->entries[i].size;
    return load;
}

bool beo_copy_worth_relaying(const struct beo_copy *copy, uint64_t bytes, size_t entries)
{
    uint64_t load = bytes + (uint64_t)entries * HEADER_BYTES;
    return load >= (128 << 10) && load * (copy->job->target_count - 1) >= (2 << 20);
}

static struct beo_receiver *neediest(struct beo_copy *copy)
{
    struct beo_receiver *best = NULL;
    for (size_t i = 0; i < copy->job->target_count; i++) {
        struct beo_receiver *receiver = &copy->receivers[i];
        if (receiver->state == BEO_RECEIVER_GATHERED &&
            (!best || receiver->plan.bytes > best->plan.bytes))
            best = receiver;
    }
    return best;
}

static void form_chain(struct beo_copy *copy, const struct beo_copy_plan *seed)
{
    const struct beo_manifest *manifest = &copy->manifest;
    beo_place *places = memcpy(beo_alloc(manifest->count, 1), seed->places, manifest->count);
    uint64_t least = shared_load(manifest, places, places) / 2;
    struct beo_receiver **members = NULL;
    size_t count = 0;
    for (size_t i = 0; i < copy->job->target_count; i++) {
        struct beo_receiver *receiver = &copy->receivers[i];
        const struct beo_copy_plan *plan = &receiver->plan;
        if (receiver->state != BEO_RECEIVER_GATHERED ||
            !beo_text_equal(plan->layout.rename, seed->layout.rename) ||
            shared_load(manifest, places, plan->places) < least)
            continue;
        for (size_t entry = 0; entry < manifest->count; entry++)
            places[entry] = places[entry] == plan->places[entry] ? places[entry] : 0;
        *BEO_APPEND(members, count) = receiver;
    }

    struct beo_chain *chain = NULL;
    if (count > 1 && least > 0) {
        chain = beo_chain_create(beo_parcels_get(copy->parcels, &seed->layout, places),
                                 &beo_receiver_chain_calls, copy->stall_s);
        *BEO_APPEND(copy->chains, copy->chain_count) = chain;
    }
    for (size_t i = 0; i < count; i++)
        beo_receiver_load(members[i], chain, places);
    free(members);
    free(places);
}

void beo_copy_form_chains(struct beo_copy *copy)
{
    for (struct beo_receiver *seed; (seed = neediest(copy));)
        form_chain(copy, &seed->plan);
}
