/* Where nodes lie in the network, and how far apart. */
#include "provision/placement/seat.h"

#include "common/text.h"

#include <string.h>

#define MAX_POSITIONS 4000000

static const struct {
    const char *shape;
    enum beo_network_kind kind;
} shapes[] = {
    {"full", BEO_NETWORK_FULL},  {"mesh", BEO_NETWORK_MESH},           {"torus", BEO_NETWORK_TORUS},
    {"ring", BEO_NETWORK_TORUS}, {"hypercube", BEO_NETWORK_HYPERCUBE},
};

/* Numbered in Gray code, a hypercube holds every torus whose sides are powers of two. Take the
 * one that is most like the grid. */
static void unfold_hypercube(int size[BEO_AXES], size_t nodes, const struct beo_grid *grid)
{
    while (beo_volume(size) < nodes) {
        int tightest = 0;
        for (int axis = 1; axis < BEO_AXES; axis++)
            if ((int64_t)grid->size[axis] * size[tightest] >
                (int64_t)grid->size[tightest] * size[axis])
                tightest = axis;
        size[tightest] *= 2;
    }
}

static int from_gray_code(int code)
{
    int number = 0;
    for (; code; code >>= 1)
        number ^= code;
    return number;
}

static int size_axes(struct beo_network *network, const struct beo_site *site,
                     const struct beo_grid *grid, struct beo_error *err)
{
    const struct beo_topology *topology = site->topology;
    double volume = 1;
    if (network->kind == BEO_NETWORK_HYPERCUBE)
        unfold_hypercube(network->size, site->position_count, grid);
    else if (!topology->dim_count)
        network->size[0] = (int)site->position_count;
    else
        memcpy(network->size, topology->dims, topology->dim_count * sizeof *topology->dims);

    for (int axis = 0; axis < BEO_AXES; axis++)
        volume *= network->size[axis];
    if (volume < (double)site->position_count || volume > MAX_POSITIONS)
        return beo_fail(err, "topology: dims have %.0f places; they need from %zu to %d", volume,
                        site->position_count, MAX_POSITIONS);
    return 0;
}

int beo_network_survey(struct beo_network *network, const struct beo_site *site,
                       const struct beo_grid *grid, struct beo_seats *seats, struct beo_error *err)
{
    *network = (struct beo_network){.kind = BEO_NETWORK_TREE, .size = {1, 1, 1}};
    for (size_t i = 0; site->topology && i < BEO_COUNT(shapes); i++)
        if (beo_text_equal(site->topology->shape, shapes[i].shape))
            network->kind = shapes[i].kind;
    network->has_axes = network->kind != BEO_NETWORK_TREE && network->kind != BEO_NETWORK_FULL;
    if (network->has_axes && size_axes(network, site, grid, err) < 0)
        return -1;

    struct beo_names switches = {0};
    int *ports_used = beo_alloc(seats->count, sizeof *ports_used);
    for (struct beo_seat *seat = seats->items; seat < seats->items + seats->count; seat++) {
        const char *name = network->kind == BEO_NETWORK_TREE ? seat->offer->switch_name : NULL;
        seat->switch_id = (int)beo_names_add(&switches, name ? name : "");
        seat->at[0] = seat->switch_id;
        seat->at[1] = ports_used[seat->switch_id]++;
        if (network->has_axes)
            beo_point_at(seat->offer->position, network->size, seat->at);
        for (int axis = 0; network->kind == BEO_NETWORK_HYPERCUBE && axis < BEO_AXES; axis++)
            seat->at[axis] = from_gray_code(seat->at[axis]);
        memcpy(seat->local, seat->at, sizeof seat->at);
    }
    free(ports_used);
    beo_names_free(&switches);
    return 0;
}

int beo_network_hops(const struct beo_network *network, const struct beo_seat *a,
                     const struct beo_seat *b)
{
    if (a->offer == b->offer)
        return 0;
    if (network->kind == BEO_NETWORK_FULL)
        return 1;
    if (network->kind == BEO_NETWORK_TREE)
        return a->switch_id == b->switch_id ? 2 : 4;
    if (network->kind == BEO_NETWORK_HYPERCUBE)
        return __builtin_popcountll(a->offer->position ^ b->offer->position);

    int hops = 0;
    for (int axis = 0; axis < BEO_AXES; axis++) {
        int direct = abs(a->at[axis] - b->at[axis]);
        int around = network->size[axis] - direct;
        hops += network->kind == BEO_NETWORK_TORUS && around < direct ? around : direct;
    }
    return hops;
}

void beo_seats_extent(const struct beo_seats *seats, int extent[BEO_AXES])
{
    for (int axis = 0; axis < BEO_AXES; axis++) {
        extent[axis] = 1;
        for (size_t i = 0; i < seats->count; i++)
            if (seats->items[i].local[axis] >= extent[axis])
                extent[axis] = seats->items[i].local[axis] + 1;
    }
}

struct path {
    int extent[BEO_AXES];
    bool turns; /* runs every other row backwards, as an ox ploughs */
};

static size_t step_on_path(const struct beo_seat *seat, const struct path *path)
{
    size_t step = 0;
    for (int axis = 0; axis < BEO_AXES; axis++) {
        int at = seat->local[axis];
        if (path->turns && step % 2)
            at = path->extent[axis] - 1 - at;
        step = step * (size_t)path->extent[axis] + (size_t)at;
    }
    return step;
}

static int along_path(const void *left, const void *right, void *path)
{
    size_t a = step_on_path(left, path);
    size_t b = step_on_path(right, path);
    return BEO_COMPARE(a, b);
}

void beo_network_sort(const struct beo_network *network, struct beo_seats *seats)
{
    struct path path = {.turns = network->has_axes};
    beo_seats_extent(seats, path.extent);
    qsort_r(seats->items, seats->count, sizeof *seats->items, along_path, &path);
}
