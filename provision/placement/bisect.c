/* Map a grid onto any set of nodes by cutting both in two, again and again.
 *
 * A part is some nodes and as many ranks as they hold. Its nodes are cut across their longest
 * side, or between switches. Its ranks are cut along the axis, and the way round, that parts the
 * fewest neighbours and puts each half nearest to the neighbours it has in other parts. Parts are
 * cut breadth first, so that those others are about as small. */
#include "provision/placement/seat.h"

#include <math.h>
#include <string.h>

struct part {
    size_t first_seat;
    size_t seat_count;
    size_t first_point;
    size_t point_count;
    float centre[BEO_AXES];
};

struct point {
    int at[BEO_AXES];
};

/* The ranks of a part that have one coordinate in common. */
struct plane {
    size_t points;
    double pull; /* how many more hops to other parts they have in the low half than in the high */
};

struct cut {
    int axis;
    bool backwards; /* the low half gets the high coordinates */
    int plane;
    size_t from_plane; /* how many of that plane's ranks go to the low half */
    double cost;
};

struct mapper {
    const struct beo_network *network;
    const struct beo_seat *seats;
    const struct beo_grid *grid;
    uint32_t *seat_list; /* the seats, and the points, of a part lie together */
    struct point *points;
    struct point *spare;
    uint32_t *part_of; /* by rank */
    struct part *parts;
    size_t part_count;
    struct plane *planes[BEO_AXES];
    int sort_axis;
};

static const struct beo_seat *seat_at(const struct mapper *mapper, size_t index)
{
    return &mapper->seats[mapper->seat_list[index]];
}

static int along_axis(const void *left, const void *right, void *context)
{
    const struct mapper *mapper = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int apart =
        mapper->seats[a].local[mapper->sort_axis] - mapper->seats[b].local[mapper->sort_axis];
    return apart ? apart : BEO_COMPARE(a, b);
}

static int axis_to_cut(const struct mapper *mapper, const struct part *part)
{
    int longest = 0;
    int longest_span = 0;
    for (int axis = 0; axis < BEO_AXES; axis++) {
        int low = INT32_MAX;
        int high = 0;
        for (size_t i = 0; i < part->seat_count; i++) {
            int at = seat_at(mapper, part->first_seat + i)->local[axis];
            low = at < low ? at : low;
            high = at > high ? at : high;
        }
        if (high - low > longest_span && (mapper->network->has_axes || !longest_span)) {
            longest = axis;
            longest_span = high - low;
        }
    }
    return longest;
}

/* Nine layers part as three and six, not four and five, since a grid is likelier to divide so. */
static size_t low_share(size_t layers)
{
    for (size_t factor = 2; factor <= 7; factor++)
        if (layers % factor == 0)
            return layers / factor * (factor / 2);
    return layers / 2;
}

/* Returns how many seats the low half has. */
static size_t cut_seats(struct mapper *mapper, const struct part *part)
{
    int axis = mapper->sort_axis = axis_to_cut(mapper, part);
    size_t first = part->first_seat;
    qsort_r(mapper->seat_list + first, part->seat_count, sizeof *mapper->seat_list, along_axis,
            mapper);
    size_t layers = 1;
    for (size_t i = first + 1; i < first + part->seat_count; i++)
        layers += seat_at(mapper, i)->local[axis] != seat_at(mapper, i - 1)->local[axis];
    size_t end = first;
    for (size_t left = low_share(layers); left; end++)
        left -= seat_at(mapper, end + 1)->local[axis] != seat_at(mapper, end)->local[axis];
    return end - first;
}

static struct part *add_part(struct mapper *mapper, size_t first_seat, size_t seat_count,
                             size_t first_point)
{
    struct part *part = &mapper->parts[mapper->part_count++];
    *part = (struct part){first_seat, seat_count, first_point, 0, {0}};
    for (size_t i = first_seat; i < first_seat + seat_count; i++) {
        part->point_count += (size_t)seat_at(mapper, i)->ranks;
        for (int axis = 0; axis < BEO_AXES; axis++)
            part->centre[axis] += (float)seat_at(mapper, i)->local[axis] / (float)seat_count;
    }
    return part;
}

static float distance(const struct part *a, const struct part *b)
{
    return fabsf(a->centre[0] - b->centre[0]) + fabsf(a->centre[1] - b->centre[1]) +
           fabsf(a->centre[2] - b->centre[2]);
}

static double pull_on(const struct mapper *mapper, struct point point, const struct part *low)
{
    const int *size = mapper->grid->size;
    uint32_t own = mapper->part_of[beo_point_index(point.at, size)];
    double pull = 0;
    for (int axis = 0; axis < BEO_AXES; axis++)
        for (int step = -1; step <= 1; step += 2) {
            struct point next = point;
            next.at[axis] += step;
            if (next.at[axis] < 0 || next.at[axis] >= size[axis])
                continue;
            uint32_t other = mapper->part_of[beo_point_index(next.at, size)];
            if (other != own)
                pull +=
                    distance(low, &mapper->parts[other]) - distance(low + 1, &mapper->parts[other]);
        }
    return pull;
}

static struct cut price_cut(const struct mapper *mapper, const struct part *low, int axis,
                            int start, bool backwards)
{
    struct cut cut = {axis, backwards, start, low->point_count, 0};
    const struct plane *planes = mapper->planes[axis];
    for (; planes[cut.plane].points < cut.from_plane; cut.plane += backwards ? -1 : 1) {
        cut.from_plane -= planes[cut.plane].points;
        cut.cost += planes[cut.plane].pull;
    }
    double face = (double)planes[cut.plane].points;
    cut.cost += planes[cut.plane].pull * (double)cut.from_plane / face;
    /* A cut that ends within a plane has a step in it, which parts more neighbours. */
    double parted = face + (cut.from_plane < planes[cut.plane].points ? sqrt(face) : 0);
    cut.cost += parted * (mapper->network->has_axes ? distance(low, low + 1) : 1);
    return cut;
}

static struct cut choose_cut(struct mapper *mapper, const struct part *part, const struct part *low)
{
    const struct point *points = mapper->points + part->first_point;
    struct point least = points[0];
    struct point most = points[0];
    for (size_t i = 0; i < part->point_count; i++) {
        double pull = mapper->network->has_axes ? pull_on(mapper, points[i], low) : 0;
        for (int axis = 0; axis < BEO_AXES; axis++) {
            int at = points[i].at[axis];
            mapper->planes[axis][at].points++;
            mapper->planes[axis][at].pull += pull;
            least.at[axis] = at < least.at[axis] ? at : least.at[axis];
            most.at[axis] = at > most.at[axis] ? at : most.at[axis];
        }
    }

    struct cut best = {.cost = INFINITY};
    for (int axis = 0; axis < BEO_AXES; axis++) {
        size_t span = (size_t)(most.at[axis] - least.at[axis]) + 1;
        for (int backwards = 0; span > 1 && backwards <= 1; backwards++) {
            int start = backwards ? most.at[axis] : least.at[axis];
            struct cut cut = price_cut(mapper, low, axis, start, backwards);
            if (cut.cost < best.cost - 1e-3)
                best = cut;
        }
        memset(mapper->planes[axis] + least.at[axis], 0, span * sizeof(struct plane));
    }
    return best;
}

static void cut_part(struct mapper *mapper, const struct part *part)
{
    size_t low_seats = cut_seats(mapper, part);
    const struct part *low = add_part(mapper, part->first_seat, low_seats, part->first_point);
    add_part(mapper, part->first_seat + low_seats, part->seat_count - low_seats,
             part->first_point + low->point_count);
    struct cut cut = choose_cut(mapper, part, low);

    struct point *points = mapper->points + part->first_point;
    size_t low_count = 0;
    size_t high_count = 0;
    for (size_t i = 0; i < part->point_count; i++) {
        int at = points[i].at[cut.axis];
        bool goes_low = at == cut.plane ? cut.from_plane > 0 : (at > cut.plane) == cut.backwards;
        cut.from_plane -= goes_low && at == cut.plane;
        mapper->part_of[beo_point_index(points[i].at, mapper->grid->size)] =
            (uint32_t)(low - mapper->parts) + !goes_low;
        if (goes_low)
            points[low_count++] = points[i];
        else
            mapper->spare[high_count++] = points[i];
    }
    memcpy(points + low_count, mapper->spare, high_count * sizeof *points);
}

uint32_t *beo_order_bisect(const struct beo_network *network, const struct beo_seats *seats,
                           const struct beo_grid *grid)
{
    size_t ranks = beo_grid_ranks(grid);
    struct mapper mapper = {.network = network, .seats = seats->items, .grid = grid};
    mapper.seat_list = beo_alloc(seats->count, sizeof *mapper.seat_list);
    mapper.parts = beo_alloc(2 * seats->count, sizeof *mapper.parts);
    mapper.points = beo_alloc(ranks, sizeof *mapper.points);
    mapper.spare = beo_alloc(ranks, sizeof *mapper.spare);
    mapper.part_of = beo_alloc(ranks, sizeof *mapper.part_of);
    for (int axis = 0; axis < BEO_AXES; axis++)
        mapper.planes[axis] = beo_alloc((size_t)grid->size[axis], sizeof(struct plane));
    for (uint32_t i = 0; i < seats->count; i++)
        mapper.seat_list[i] = i;
    for (size_t rank = 0; rank < ranks; rank++)
        beo_point_at(rank, grid->size, mapper.points[rank].at);

    add_part(&mapper, 0, seats->count, 0);
    for (size_t i = 0; i < mapper.part_count; i++)
        if (mapper.parts[i].seat_count > 1)
            cut_part(&mapper, &mapper.parts[i]);

    uint32_t *order = mapper.part_of;
    for (size_t rank = 0; rank < ranks; rank++)
        order[rank] = mapper.seat_list[mapper.parts[order[rank]].first_seat];
    for (int axis = 0; axis < BEO_AXES; axis++)
        free(mapper.planes[axis]);
    free(mapper.spare);
    free(mapper.points);
    free(mapper.parts);
    free(mapper.seat_list);
    return order;
}
