/* The simple orders of ranks, and how well an order suits a grid. */
#include "provision/placement/seat.h"

#include "common/units.h"

#include <string.h>

int beo_grid_parse(const char *text, struct beo_grid *grid, struct beo_error *err)
{
    int64_t ranks = 1;
    char *copy = beo_strdup(text);
    char *rest = copy;
    bool valid = true;
    for (int axis = 0; valid && axis < BEO_AXES; axis++) {
        const char *side = strsep(&rest, "xX*,");
        int64_t size = 1;
        valid = !side || beo_parse_integer(side, 1, BEO_MAX_RANKS / ranks, &size, NULL) == 0;
        grid->size[axis] = (int)size;
        ranks *= size;
    }
    valid = valid && !rest;
    free(copy);
    if (!valid)
        return beo_fail(err, "'%s' is not A, AxB or AxBxC with 1 to %d ranks in all", text,
                        BEO_MAX_RANKS);
    return 0;
}

size_t beo_grid_ranks(const struct beo_grid *grid)
{
    return beo_volume(grid->size);
}

uint32_t *beo_order_block(const struct beo_seats *seats, size_t ranks)
{
    uint32_t *order = beo_alloc(ranks, sizeof *order);
    size_t rank = 0;
    for (uint32_t seat = 0; seat < seats->count; seat++)
        for (int i = 0; i < seats->items[seat].ranks; i++)
            order[rank++] = seat;
    return order;
}

uint32_t *beo_order_round_robin(const struct beo_seats *seats, size_t ranks)
{
    uint32_t *order = beo_alloc(ranks, sizeof *order);
    size_t rank = 0;
    for (; rank < seats->count; rank++)
        order[rank] = (uint32_t)rank;
    /* Each round is the last one without the seats that it filled. */
    size_t last_round = 0;
    for (int round = 1; rank < ranks; round++)
        for (size_t end = rank; last_round < end; last_round++)
            if (seats->items[order[last_round]].ranks > round)
                order[rank++] = order[last_round];
    return order;
}

/* A tile's rows are separate runs of ranks, unless they span the grid. */
static bool visits_allowed(const struct beo_grid *grid, const int tile[BEO_AXES])
{
    int visits = tile[2] < grid->size[2]   ? tile[0] * tile[1]
                 : tile[1] < grid->size[1] ? tile[0]
                                           : 1;
    return !grid->max_visits || visits <= grid->max_visits;
}

int64_t beo_grid_tiling(const struct beo_grid *grid, const int box[BEO_AXES], int pairing[BEO_AXES])
{
    static const int pairings[][BEO_AXES] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                             {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    int64_t fewest = -1;
    for (size_t i = 0; i < BEO_COUNT(pairings); i++) {
        int64_t parted = 0;
        bool divides = true;
        int tile[BEO_AXES] = {0};
        for (int axis = 0; axis < BEO_AXES; axis++) {
            int side = grid->size[pairings[i][axis]];
            int cuts = box[axis] - 1 + (grid->periodic && box[axis] > 1 && side > 2);
            divides = divides && side % box[axis] == 0;
            tile[pairings[i][axis]] = side / box[axis];
            parted += (int64_t)beo_grid_ranks(grid) / side * cuts;
        }
        if (divides && visits_allowed(grid, tile) && (fewest < 0 || parted < fewest)) {
            fewest = parted;
            memcpy(pairing, pairings[i], sizeof pairings[i]);
        }
    }
    return fewest;
}

static bool evenly_filled(const struct beo_seats *seats)
{
    for (size_t i = 1; i < seats->count; i++)
        if (seats->items[i].ranks != seats->items[0].ranks)
            return false;
    return true;
}

/* Gives each tile's ranks to the seat in that cell of the box, and frees cells. */
static uint32_t *lay_tiles(const struct beo_grid *grid, const int box[BEO_AXES], uint32_t *cells)
{
    int pairing[BEO_AXES] = {0, 1, 2};
    beo_grid_tiling(grid, box, pairing);
    uint32_t *order = beo_alloc(beo_grid_ranks(grid), sizeof *order);
    int at[BEO_AXES] = {0};
    size_t rank = 0;
    do {
        int cell[BEO_AXES];
        for (int axis = 0; axis < BEO_AXES; axis++)
            cell[axis] = at[pairing[axis]] / (grid->size[pairing[axis]] / box[axis]);
        order[rank++] = cells[beo_point_index(cell, box)];
    } while (beo_point_next(at, grid->size));
    free(cells);
    return order;
}

uint32_t *beo_order_tiles(const struct beo_seats *seats, const struct beo_grid *grid)
{
    int box[BEO_AXES];
    int pairing[BEO_AXES];
    beo_seats_extent(seats, box);
    if (!evenly_filled(seats) || beo_volume(box) != seats->count ||
        beo_grid_tiling(grid, box, pairing) < 0)
        return NULL;
    uint32_t *cells = beo_alloc(seats->count, sizeof *cells);
    for (uint32_t i = 0; i < seats->count; i++)
        cells[beo_point_index(seats->items[i].local, box)] = i;
    return lay_tiles(grid, box, cells);
}

/* The way to cut the grid into so many equal tiles that parts the fewest neighbours. */
static bool best_tiling(const struct beo_grid *grid, int count, struct beo_grid *tiles)
{
    int64_t fewest = -1;
    for (int a = 1; a <= count; a++)
        for (int b = 1; count % a == 0 && b <= count / a; b++) {
            struct beo_grid box = {.size = {a, b, count / a / b}};
            int pairing[BEO_AXES];
            int64_t parted = count / a % b ? -1 : beo_grid_tiling(grid, box.size, pairing);
            if (parted >= 0 && (fewest < 0 || parted < fewest)) {
                fewest = parted;
                *tiles = box;
            }
        }
    return fewest >= 0;
}

uint32_t *beo_order_bisect_tiles(const struct beo_network *network, const struct beo_seats *seats,
                                 const struct beo_grid *grid)
{
    struct beo_grid tiles = {0};
    if (!evenly_filled(seats) || !best_tiling(grid, (int)seats->count, &tiles))
        return NULL;
    struct beo_seats single = beo_seats_copy(seats);
    for (size_t i = 0; i < single.count; i++)
        single.items[i].ranks = 1;
    uint32_t *cells = beo_order_bisect(network, &single, &tiles);
    free(single.items);
    return lay_tiles(grid, tiles.size, cells);
}

struct beo_hops beo_grid_hops(const struct beo_grid *grid, const struct beo_network *network,
                              const struct beo_seats *seats, const uint32_t *order)
{
    const size_t strides[] = {(size_t)grid->size[1] * (size_t)grid->size[2], (size_t)grid->size[2],
                              1};
    struct beo_hops hops = {0};
    int64_t total = 0;
    int64_t pairs = 0;
    int at[BEO_AXES] = {0};
    size_t rank = 0;
    do {
        for (int axis = 0; axis < BEO_AXES; axis++) {
            bool at_end = at[axis] + 1 == grid->size[axis];
            if (at_end && !(grid->periodic && grid->size[axis] > 2))
                continue;
            size_t next = at_end ? rank - (size_t)at[axis] * strides[axis] : rank + strides[axis];
            int apart =
                beo_network_hops(network, &seats->items[order[rank]], &seats->items[order[next]]);
            total += apart;
            pairs++;
            if (apart > hops.worst)
                hops.worst = apart;
        }
        rank++;
    } while (beo_point_next(at, grid->size));
    hops.mean = pairs ? (double)total / (double)pairs : 0;
    return hops;
}
