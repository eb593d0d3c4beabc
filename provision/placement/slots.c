/* How many ranks one node can take. */
#include "provision/placement/seat.h"

#include <math.h>

static int least(int a, int b)
{
    return a < b ? a : b;
}

static int cores_of(const struct beo_offer *offer)
{
    return offer->cores ? offer->cores : offer->slots;
}

/* The things that run one thread each. */
static int processors(const struct beo_offer *offer, const struct beo_wish *wish)
{
    return wish->unit == BEO_SLOT_THREAD && offer->threads ? offer->threads : cores_of(offer);
}

/* The sockets or NUMA nodes that hold one rank each, or 0 when slots are processors. */
static int domains(const struct beo_offer *offer, const struct beo_wish *wish)
{
    if (wish->unit == BEO_SLOT_SOCKET)
        return offer->sockets;
    /* A kernel without NUMA lists no nodes: all of its memory is one. */
    if (wish->unit == BEO_SLOT_NUMA)
        return offer->numa_nodes ? offer->numa_nodes : 1;
    return 0;
}

static int threads_per_rank(const struct beo_wish *wish)
{
    return wish->threads_per_rank ? wish->threads_per_rank : 1;
}

/* The kernel gives each busy thread a core of its own while there are any. */
static int busy_processors(const struct beo_offer *offer)
{
    return isnan(offer->busy_threads) ? 0 : (int)lround(fmin(fmax(offer->busy_threads, 0), 1e6));
}

static int ranks_on(int usable, const struct beo_offer *offer, const struct beo_wish *wish)
{
    int ranks = usable / threads_per_rank(wish);
    return domains(offer, wish) && !wish->per_node ? least(ranks, domains(offer, wish)) : ranks;
}

static int free_ranks(const struct beo_offer *offer, const struct beo_wish *wish)
{
    int all = processors(offer, wish);
    int unused = all - least(all, busy_processors(offer));
    int parts = wish->per_node ? 0 : domains(offer, wish);
    int ranks = ranks_on(unused, offer, wish);
    return parts ? least(ranks, unused * parts / all) : ranks;
}

static const char *why_unusable(const struct beo_offer *offer, const struct beo_wish *wish)
{
    if (offer->unavailable)
        return offer->unavailable;
    if (!cores_of(offer))
        return "cores unknown; run beo bootstrap, or give slots in the cluster file";
    if (wish->unit == BEO_SLOT_SOCKET && !offer->sockets)
        return "sockets unknown; run beo bootstrap";
    if (offer->only_when_idle && (offer->users > 0 || busy_processors(offer)))
        return "only_when_idle, and in use";
    if (offer->only_when_idle && (isnan(offer->users) || isnan(offer->busy_threads)))
        return "only_when_idle, and not known to be idle";
    if (wish->idle && isnan(offer->busy_threads))
        return "load unknown";
    if (wish->mem_per_rank && isnan(offer->mem_free_bytes))
        return "free memory unknown";
    return NULL;
}

const char *beo_seat_measure(struct beo_seat *seat, const struct beo_offer *offer,
                             const struct beo_wish *wish)
{
    const char *reason = why_unusable(offer, wish);
    if (reason)
        return reason;

    int needed = wish->per_node ? wish->per_node : 1;
    int slots = ranks_on(offer->slots ? offer->slots : processors(offer, wish), offer, wish);
    if (wish->per_node && offer->slots && slots < needed && !wish->oversubscribe)
        return "too few slots in the cluster file";
    if (!wish->per_node && !slots && !wish->oversubscribe)
        return "too few cores for one rank's threads";
    if (wish->per_node || !slots)
        slots = needed;

    int limit = wish->per_node ? wish->per_node : BEO_MAX_RANKS;
    if (wish->idle)
        limit = least(least(limit, slots), free_ranks(offer, wish));
    if (limit < needed)
        return "busy";
    if (wish->mem_per_rank)
        limit = (int)fmin(limit, fmax(offer->mem_free_bytes, 0) / (double)wish->mem_per_rank);
    if (limit < needed)
        return "too little free memory";

    *seat = (struct beo_seat){.offer = offer, .slots = least(slots, limit), .limit = limit};
    seat->load = fmin(1, (double)busy_processors(offer) / cores_of(offer));
    return NULL;
}

int beo_seat_width(const struct beo_seat *seat, const struct beo_wish *wish)
{
    const struct beo_offer *offer = seat->offer;
    int parts = wish->per_node ? 0 : domains(offer, wish);
    int width =
        parts ? cores_of(offer) / parts
              : (int)((int64_t)threads_per_rank(wish) * cores_of(offer) / processors(offer, wish));
    return width ? width : 1;
}

bool beo_seat_crowded(const struct beo_seat *seat, const struct beo_wish *wish)
{
    return (int64_t)seat->ranks * threads_per_rank(wish) > processors(seat->offer, wish);
}
