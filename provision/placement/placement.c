/* Measure each node, choose among them, give out the ranks, and keep the order with fewest hops. */
#include "provision/placement/seat.h"

#include <inttypes.h>

/* Past this many ranks only the likeliest order is tried, so that the answer stays quick. */
#define THOROUGH_RANKS 20000

struct job {
    const struct beo_wish *wish;
    struct beo_network network;
    int64_t ranks;
    bool has_grid;
    /* The best so far. */
    struct beo_seats seats;
    uint32_t *order;
    struct beo_hops hops;
};

static void leave_out(struct beo_placement *placement, const char *name, const char *reason)
{
    size_t count = placement->reasons.count;
    size_t at = beo_names_add(&placement->reasons, reason);
    beo_list_add(at == count ? BEO_APPEND(placement->left_out, count) : &placement->left_out[at],
                 name);
}

static struct beo_seats measure(const struct beo_site *site, const struct beo_wish *wish,
                                struct beo_placement *placement)
{
    struct beo_seats seats = {beo_alloc(site->offer_count, sizeof *seats.items), 0};
    for (size_t i = 0; i < site->offer_count; i++) {
        const char *reason = beo_seat_measure(&seats.items[seats.count], &site->offers[i], wish);
        if (reason)
            leave_out(placement, site->offers[i].name, reason);
        else
            seats.count++;
    }
    return seats;
}

static int count_ranks(struct job *job, const struct beo_seats *seats, struct beo_error *err)
{
    const struct beo_wish *wish = job->wish;
    int64_t room = 0;
    for (size_t i = 0; i < seats->count; i++)
        room += wish->oversubscribe ? seats->items[i].limit : seats->items[i].slots;
    job->ranks = job->has_grid ? (int64_t)beo_grid_ranks(&wish->grid) : wish->ranks;

    if (!seats->count)
        return beo_fail(err, "there are 0 slots: no node can take a rank");
    if (job->ranks > room)
        return beo_fail(err, "%" PRId64 " ranks do not fit: %s %" PRId64 " slot%s on %zu node%s",
                        job->ranks, room == 1 ? "there is" : "there are", room,
                        room == 1 ? "" : "s", seats->count, seats->count == 1 ? "" : "s");
    if (!job->ranks)
        job->ranks = wish->weighted ? beo_seats_weighted_slots(seats) : beo_seats_slots(seats);
    if (job->ranks > BEO_MAX_RANKS)
        return beo_fail(err, "%" PRId64 " ranks are past the limit of %d", job->ranks,
                        BEO_MAX_RANKS);
    return 0;
}

static bool needs_every_seat(const struct job *job, const struct beo_seats *seats)
{
    return job->wish->weighted || job->ranks > beo_seats_slots(seats);
}

static bool visits_too_often(const struct job *job, size_t seat_count, const uint32_t *order)
{
    int most = job->wish->grid.max_visits;
    int *visits = beo_alloc(seat_count, sizeof *visits);
    bool exceeded = false;
    for (int64_t rank = 0; most && !exceeded && rank < job->ranks; rank++)
        exceeded = (!rank || order[rank] != order[rank - 1]) && ++visits[order[rank]] > most;
    free(visits);
    return exceeded;
}

/* Takes over order, which may be NULL, and keeps it if it is the best so far. */
static void consider(struct job *job, const struct beo_seats *seats, uint32_t *order)
{
    struct beo_hops hops = {0};
    if (order && job->has_grid)
        hops = beo_grid_hops(&job->wish->grid, &job->network, seats, order);
    bool better = !job->order || hops.mean < job->hops.mean ||
                  (hops.mean == job->hops.mean && hops.worst < job->hops.worst);
    if (!order || !better || (job->order && visits_too_often(job, seats->count, order))) {
        free(order);
        return;
    }
    free(job->order);
    free(job->seats.items);
    job->order = order;
    job->hops = hops;
    job->seats = beo_seats_copy(seats);
}

static void consider_grid_orders(struct job *job, struct beo_seats *seats)
{
    const struct beo_grid *grid = &job->wish->grid;
    beo_network_sort(&job->network, seats);
    consider(job, seats, beo_order_block(seats, (size_t)job->ranks));
    consider(job, seats, beo_order_tiles(seats, grid));
    uint32_t *tiles = beo_order_bisect_tiles(&job->network, seats, grid);
    bool tiled = tiles != NULL;
    consider(job, seats, tiles);
    if (!tiled || job->ranks <= THOROUGH_RANKS)
        consider(job, seats, beo_order_bisect(&job->network, seats, grid));
}

static void arrange(struct job *job, const struct beo_seats *chosen, bool evenly)
{
    const struct beo_wish *wish = job->wish;
    struct beo_seats seats = beo_seats_copy(chosen);
    if (evenly)
        beo_seats_share(&seats, job->ranks, wish->weighted);
    else
        beo_seats_fill(&seats, job->ranks);

    consider(job, &seats,
             wish->round_robin ? beo_order_round_robin(&seats, (size_t)job->ranks)
                               : beo_order_block(&seats, (size_t)job->ranks));
    if (job->has_grid && !wish->round_robin && !wish->ignore_topology)
        consider_grid_orders(job, &seats);
    free(seats.items);
}

static void place_among(struct job *job, struct beo_seats *seats)
{
    const struct beo_wish *wish = job->wish;
    bool all_needed = needs_every_seat(job, seats);
    if (!job->network.has_axes && !wish->ignore_topology) {
        if (!all_needed)
            beo_seats_keep_fewest_switches(seats, job->ranks);
        beo_network_sort(&job->network, seats);
    }
    if (!all_needed)
        beo_seats_keep_fewest(seats, job->ranks);

    bool has_spare = !all_needed && job->ranks < beo_seats_slots(seats) && !wish->per_node;
    arrange(job, seats, all_needed || (has_spare && wish->round_robin));
    /* Nine ranks may lie better as three rows of three than as four, four and one. */
    if (has_spare && job->has_grid && !wish->round_robin && !wish->ignore_topology)
        arrange(job, seats, true);
}

static void place(struct job *job, const struct beo_seats *seats)
{
    struct beo_seats boxes[BEO_MAX_BOXES];
    size_t count = 1;
    bool has_choice = job->has_grid || job->ranks < beo_seats_slots(seats);
    if (job->network.has_axes && has_choice && !job->wish->ignore_topology &&
        !needs_every_seat(job, seats))
        count = beo_boxes_find(&job->network, seats, job->ranks, &job->wish->grid, boxes);
    else
        boxes[0] = beo_seats_copy(seats);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || job->ranks <= THOROUGH_RANKS)
            place_among(job, &boxes[i]);
        free(boxes[i].items);
    }
}

static struct beo_hops plain_hops(const struct job *job, struct beo_seats *seats)
{
    if (needs_every_seat(job, seats))
        beo_seats_share(seats, job->ranks, job->wish->weighted);
    else
        beo_seats_fill(seats, job->ranks);
    uint32_t *order = beo_order_block(seats, (size_t)job->ranks);
    struct beo_hops hops = beo_grid_hops(&job->wish->grid, &job->network, seats, order);
    free(order);
    return hops;
}

/* Hosts are listed by their first rank, so an order is needed only if some host comes back. */
static void publish(struct job *job, size_t offer_count, struct beo_placement *placement)
{
    uint32_t *listed_as = beo_alloc(job->seats.count, sizeof *listed_as); /* plus one */
    bool *switch_used = beo_alloc(offer_count, sizeof *switch_used);
    bool interleaved = false;
    placement->ranks = (size_t)job->ranks;
    placement->hops = job->hops;
    for (size_t rank = 0; rank < placement->ranks; rank++) {
        const struct beo_seat *seat = &job->seats.items[job->order[rank]];
        uint32_t *listed = &listed_as[job->order[rank]];
        if (!*listed) {
            const struct beo_offer *offer = seat->offer;
            struct beo_host *host = beo_hostfile_add(&placement->file, offer->name, seat->ranks);
            host->cores = offer->cores;
            host->cores_per_rank = beo_seat_width(seat, job->wish);
            *listed = (uint32_t)placement->file.names.count;
            placement->crowded |= beo_seat_crowded(seat, job->wish);
            placement->shared |= seat->load > 0 || (offer->slots && offer->slots < offer->cores);
            placement->switches += !switch_used[seat->switch_id];
            switch_used[seat->switch_id] = true;
        }
        interleaved |= *listed != placement->file.names.count;
        job->order[rank] = *listed - 1;
    }
    if (interleaved)
        placement->file.order = job->order;
    else
        free(job->order);
    free(switch_used);
    free(listed_as);
}

int beo_place(const struct beo_site *site, const struct beo_wish *wish,
              struct beo_placement *placement, struct beo_error *err)
{
    struct job job = {.wish = wish, .has_grid = beo_grid_ranks(&wish->grid) > 0};
    struct beo_seats seats = measure(site, wish, placement);
    int result = count_ranks(&job, &seats, err);
    if (result == 0)
        result = beo_network_survey(&job.network, site, &wish->grid, &seats, err);
    if (result == 0) {
        place(&job, &seats);
        publish(&job, site->offer_count, placement);
        if (job.has_grid)
            placement->plain_hops = plain_hops(&job, &seats);
    }
    free(job.seats.items);
    free(seats.items);
    return result;
}

void beo_placement_free(struct beo_placement *placement)
{
    for (size_t i = 0; i < placement->reasons.count; i++)
        beo_list_free(&placement->left_out[i]);
    free(placement->left_out);
    beo_names_free(&placement->reasons);
    beo_hostfile_free(&placement->file);
    *placement = (struct beo_placement){0};
}
