/* Choose the part of a mesh, torus or hypercube that a job occupies: a box of the right shape,
 * where it holds enough slots and the least load. */
#include "provision/placement/seat.h"

#include <math.h>
#include <string.h>

#define SHAPES_TRIED 16

struct shape {
    int size[BEO_AXES];
    int64_t parted; /* see beo_grid_tiling() */
};

struct search {
    const struct beo_network *network;
    const struct beo_seat **cells; /* NULL where there is no usable node */
    int64_t ranks;
};

/* Shapes that the grid tiles come first; then the smallest diameter, then the smallest volume. */
static int by_promise(const void *left, const void *right)
{
    const struct shape *a = left;
    const struct shape *b = right;
    int a_span = a->size[0] + a->size[1] + a->size[2];
    int b_span = b->size[0] + b->size[1] + b->size[2];
    if (a->parted != b->parted)
        return BEO_COMPARE((uint64_t)a->parted, (uint64_t)b->parted);
    if (a_span != b_span)
        return BEO_COMPARE(a_span, b_span);
    if (beo_volume(a->size) != beo_volume(b->size))
        return BEO_COMPARE(beo_volume(a->size), beo_volume(b->size));
    return a->size[0] != b->size[0] ? a->size[0] - b->size[0] : a->size[1] - b->size[1];
}

/* The boxes of at least so many nodes that would be too small with any side shorter. */
static struct shape *list_shapes(const struct beo_network *network, size_t nodes,
                                 const struct beo_grid *grid, size_t *count)
{
    struct shape *shapes = NULL;
    int pairing[BEO_AXES];
    for (size_t a = 1; a <= (size_t)network->size[0]; a++)
        for (size_t b = 1; b <= (size_t)network->size[1]; b++) {
            size_t c = (nodes + a * b - 1) / (a * b);
            if (c > (size_t)network->size[2] || (a - 1) * b * c >= nodes ||
                a * (b - 1) * c >= nodes)
                continue;
            struct shape *shape = BEO_APPEND(shapes, *count);
            *shape = (struct shape){{(int)a, (int)b, (int)c}, -1};
            if (beo_grid_ranks(grid) && a * b * c == nodes)
                shape->parted = beo_grid_tiling(grid, shape->size, pairing);
        }
    if (shapes)
        qsort(shapes, *count, sizeof *shapes, by_promise);
    return shapes;
}

static void gather(const struct search *search, const int origin[BEO_AXES],
                   const int size[BEO_AXES], struct beo_seats *box)
{
    int local[BEO_AXES] = {0};
    box->count = 0;
    do {
        int at[BEO_AXES];
        for (int axis = 0; axis < BEO_AXES; axis++)
            at[axis] = (origin[axis] + local[axis]) % search->network->size[axis];
        const struct beo_seat *seat = search->cells[beo_point_index(at, search->network->size)];
        if (seat) {
            box->items[box->count] = *seat;
            memcpy(box->items[box->count++].local, local, sizeof local);
        }
    } while (beo_point_next(local, size));
}

/* How far apart the origins that are tried lie. Large boxes move in large steps, to bound the
 * work, and an aligned box of a hypercube is a smaller hypercube. */
static int stride(const struct beo_network *network, int side)
{
    if (network->kind == BEO_NETWORK_HYPERCUBE)
        return 1 << (int)log2(side);
    return side < 8 || beo_volume(network->size) <= 512 ? 1 : side / 4;
}

static bool find_origin(const struct search *search, const int size[BEO_AXES],
                        struct beo_seats *box)
{
    const struct beo_network *network = search->network;
    int steps[BEO_AXES];
    for (int axis = 0; axis < BEO_AXES; axis++) {
        int room = network->size[axis] - size[axis];
        int last = room && network->kind != BEO_NETWORK_MESH ? network->size[axis] - 1 : room;
        steps[axis] = last / stride(network, size[axis]) + 1;
    }

    int step[BEO_AXES] = {0};
    int best[BEO_AXES] = {0};
    double best_load = INFINITY;
    do {
        int origin[BEO_AXES];
        for (int axis = 0; axis < BEO_AXES; axis++)
            origin[axis] = step[axis] * stride(network, size[axis]);
        gather(search, origin, size, box);
        double load = 0;
        for (size_t i = 0; i < box->count; i++)
            load += box->items[i].load / (double)box->count;
        if (beo_seats_slots(box) >= search->ranks && load < best_load - 1e-9) {
            best_load = load;
            memcpy(best, origin, sizeof best);
        }
    } while (best_load > 0 && beo_point_next(step, steps));
    gather(search, best, size, box);
    return isfinite(best_load);
}

static size_t try_shapes(const struct search *search, size_t nodes, const struct beo_grid *grid,
                         struct beo_seats boxes[BEO_MAX_BOXES])
{
    size_t wanted = beo_grid_ranks(grid) ? BEO_MAX_BOXES : 1;
    size_t found = 0;
    size_t count = 0;
    struct shape *shapes = list_shapes(search->network, nodes, grid, &count);
    for (size_t i = 0; i < count && i < SHAPES_TRIED && found < wanted; i++) {
        boxes[found].items = beo_alloc(beo_volume(shapes[i].size), sizeof *boxes->items);
        if (find_origin(search, shapes[i].size, &boxes[found]))
            found++;
        else
            free(boxes[found].items);
    }
    free(shapes);
    return found;
}

size_t beo_boxes_find(const struct beo_network *network, const struct beo_seats *seats,
                      int64_t ranks, const struct beo_grid *grid,
                      struct beo_seats boxes[BEO_MAX_BOXES])
{
    size_t volume = beo_volume(network->size);
    struct search search = {network, beo_alloc(volume, sizeof *search.cells), ranks};
    for (size_t i = 0; i < seats->count; i++)
        search.cells[beo_point_index(seats->items[i].at, network->size)] = &seats->items[i];

    struct beo_seats fewest = beo_seats_copy(seats);
    beo_seats_keep_fewest(&fewest, ranks);
    size_t found = 0;
    /* Down and small nodes leave holes, so the box may have to grow. */
    for (size_t nodes = fewest.count; !found && nodes < volume; nodes += nodes / 4 + 1)
        found = try_shapes(&search, nodes, grid, boxes);
    if (!found)
        boxes[found++] = beo_seats_copy(seats);
    free(fewest.items);
    free(search.cells);
    return found;
}
