/* Which seats a job gets, and how many ranks each. */
#include "provision/placement/seat.h"

#include <math.h>
#include <string.h>

/* A node or a switch. */
struct bin {
    int64_t slots;
    double cost;
    size_t index;
};

static int by_cost(const void *left, const void *right)
{
    const struct bin *a = left;
    const struct bin *b = right;
    if (a->cost != b->cost)
        return BEO_COMPARE(a->cost, b->cost);
    return a->slots != b->slots ? BEO_COMPARE(b->slots, a->slots) : BEO_COMPARE(a->index, b->index);
}

static int by_size(const void *left, const void *right)
{
    const struct bin *a = left;
    const struct bin *b = right;
    return a->slots != b->slots ? BEO_COMPARE(b->slots, a->slots) : by_cost(a, b);
}

/* The largest bins show how few will do. Then, cheapest first, each bin takes the place of the
 * smallest of those that is still unconfirmed, if the slots to spare allow it. */
static bool *pick_bins(struct bin *bins, size_t count, int64_t ranks)
{
    bool *picked = beo_alloc(count, sizeof *picked);
    bool *reserved = beo_alloc(count, sizeof *reserved);
    struct bin *largest = beo_alloc(count, sizeof *largest);
    memcpy(largest, bins, count * sizeof *bins);
    qsort(largest, count, sizeof *largest, by_size);
    qsort(bins, count, sizeof *bins, by_cost);

    size_t open = 0;
    int64_t spare = -ranks;
    for (; spare < 0 && open < count; open++) {
        spare += largest[open].slots;
        reserved[largest[open].index] = true;
    }
    for (const struct bin *bin = bins; open && bin < bins + count; bin++) {
        const struct bin *replaced = reserved[bin->index] ? bin : &largest[open - 1];
        if (replaced->slots - bin->slots > spare)
            continue;
        spare -= replaced->slots - bin->slots;
        reserved[replaced->index] = false;
        picked[bin->index] = true;
        while (open && !reserved[largest[open - 1].index])
            open--;
    }
    free(largest);
    free(reserved);
    return picked;
}

struct beo_seats beo_seats_copy(const struct beo_seats *seats)
{
    struct beo_seats copy = {beo_alloc(seats->count, sizeof *seats->items), seats->count};
    memcpy(copy.items, seats->items, seats->count * sizeof *seats->items);
    return copy;
}

int64_t beo_seats_slots(const struct beo_seats *seats)
{
    int64_t slots = 0;
    for (size_t i = 0; i < seats->count; i++)
        slots += seats->items[i].slots;
    return slots;
}

static void drop_empty(struct beo_seats *seats)
{
    size_t kept = 0;
    for (size_t i = 0; i < seats->count; i++)
        if (seats->items[i].ranks)
            seats->items[kept++] = seats->items[i];
    seats->count = kept;
}

void beo_seats_keep_fewest(struct beo_seats *seats, int64_t ranks)
{
    struct bin *bins = beo_alloc(seats->count, sizeof *bins);
    for (size_t i = 0; i < seats->count; i++)
        bins[i] = (struct bin){seats->items[i].slots, seats->items[i].load, i};
    bool *picked = pick_bins(bins, seats->count, ranks);
    for (size_t i = 0; i < seats->count; i++)
        seats->items[i].ranks = picked[i];
    drop_empty(seats);
    free(picked);
    free(bins);
}

/* A switch costs the nodes that the job would need there, and then their load. */
static double switch_cost(struct beo_seats *members, int64_t ranks)
{
    int64_t slots = beo_seats_slots(members);
    double load = 0;
    beo_seats_keep_fewest(members, ranks < slots ? ranks : slots);
    for (size_t i = 0; i < members->count; i++)
        load += members->items[i].load;
    double nodes = ceil((double)members->count * fmax(1, (double)ranks / (double)slots));
    return nodes + load / (double)members->count / 2;
}

void beo_seats_keep_fewest_switches(struct beo_seats *seats, int64_t ranks)
{
    size_t count = 0;
    for (size_t i = 0; i < seats->count; i++)
        if ((size_t)seats->items[i].switch_id >= count)
            count = (size_t)seats->items[i].switch_id + 1;
    if (count < 2)
        return;

    struct beo_seats *members = beo_alloc(count, sizeof *members);
    struct bin *bins = beo_alloc(count, sizeof *bins);
    for (size_t i = 0; i < seats->count; i++) {
        struct beo_seats *own = &members[seats->items[i].switch_id];
        *BEO_APPEND(own->items, own->count) = seats->items[i];
    }
    for (size_t i = 0; i < count; i++) {
        bins[i] = (struct bin){.slots = beo_seats_slots(&members[i]), .index = i};
        bins[i].cost = switch_cost(&members[i], ranks);
        free(members[i].items);
    }
    bool *picked = pick_bins(bins, count, ranks);
    for (size_t i = 0; i < seats->count; i++)
        seats->items[i].ranks = picked[seats->items[i].switch_id];
    drop_empty(seats);
    free(picked);
    free(bins);
    free(members);
}

void beo_seats_fill(struct beo_seats *seats, int64_t ranks)
{
    for (struct beo_seat *seat = seats->items; seat < seats->items + seats->count; seat++) {
        seat->ranks = ranks < seat->slots ? (int)ranks : seat->slots;
        ranks -= seat->ranks;
    }
    drop_empty(seats);
}

static double speed_of(const struct beo_seat *seat)
{
    return seat->offer->speed > 0 ? fmin(fmax(seat->offer->speed, 1e-6), 1e6) : 1;
}

struct sharing {
    bool weighted;
    bool beyond_slots;
};

/* The seat's ranks if each unit of weight earns rate of them. */
static int quota(const struct beo_seat *seat, double rate, struct sharing sharing)
{
    double weight = seat->slots * (sharing.weighted ? speed_of(seat) : 1);
    return (int)fmin(rate * weight + 0.5, sharing.beyond_slots ? seat->limit : seat->slots);
}

static int64_t set_quotas(struct beo_seats *seats, double rate, struct sharing sharing)
{
    int64_t total = 0;
    for (size_t i = 0; i < seats->count; i++)
        total += seats->items[i].ranks = quota(&seats->items[i], rate, sharing);
    return total;
}

/* Sainte-Lague's apportionment: search for the rate at which rounded quotas add up. */
void beo_seats_share(struct beo_seats *seats, int64_t ranks, bool weighted)
{
    struct sharing sharing = {weighted, ranks > beo_seats_slots(seats)};
    double too_low = 1e-15;
    double enough = 1e15;
    while (enough > too_low * (1 + 1e-10)) {
        double rate = sqrt(too_low * enough);
        *(set_quotas(seats, rate, sharing) < ranks ? &too_low : &enough) = rate;
    }
    /* Equal nodes reach their next rank at the same rate, so the first of them get what is left. */
    ranks -= set_quotas(seats, too_low, sharing);
    for (struct beo_seat *seat = seats->items; ranks && seat < seats->items + seats->count; seat++)
        for (; ranks && seat->ranks < quota(seat, enough, sharing); ranks--)
            seat->ranks++;
    drop_empty(seats);
}

int64_t beo_seats_weighted_slots(const struct beo_seats *seats)
{
    double fastest = 0;
    int64_t total = 0;
    for (size_t i = 0; i < seats->count; i++)
        fastest = fmax(fastest, speed_of(&seats->items[i]));
    for (size_t i = 0; i < seats->count; i++)
        total += quota(&seats->items[i], 1 / fastest, (struct sharing){.weighted = true});
    return total;
}
