/* seat.h - what the files of placement share. A seat is a node that can take ranks. */
#ifndef BEO_PROVISION_PLACEMENT_SEAT_H
#define BEO_PROVISION_PLACEMENT_SEAT_H

#include "provision/placement/placement.h"

#define BEO_AXES BEO_GRID_DIMS

struct beo_seat {
    const struct beo_offer *offer;
    int slots;
    int limit;           /* the most ranks, even when oversubscribing */
    double load;         /* the busy share of its cores, in whole cores so that noise is no load */
    int ranks;           /* given to it */
    int switch_id;       /* numbered by first appearance */
    int at[BEO_AXES];    /* in the network */
    int local[BEO_AXES]; /* in the box that the job occupies */
};

/* Copies, so that several choices can be tried side by side. */
struct beo_seats {
    struct beo_seat *items;
    size_t count;
};

/* slots.c */

/* Fills in the seat. Returns why the node takes no ranks, or NULL. */
const char *beo_seat_measure(struct beo_seat *seat, const struct beo_offer *offer,
                             const struct beo_wish *wish);
/* How many of the node's cores one rank gets. */
int beo_seat_width(const struct beo_seat *seat, const struct beo_wish *wish);
bool beo_seat_crowded(const struct beo_seat *seat, const struct beo_wish *wish);

/* choose.c. All keep the order of the seats, and need enough slots among them. */

struct beo_seats beo_seats_copy(const struct beo_seats *seats);
int64_t beo_seats_slots(const struct beo_seats *seats);
/* Keep the fewest nodes, or the nodes of the fewest switches, that hold the ranks; and of all
 * such choices the least loaded. */
void beo_seats_keep_fewest(struct beo_seats *seats, int64_t ranks);
void beo_seats_keep_fewest_switches(struct beo_seats *seats, int64_t ranks);
/* These two give out the ranks and drop the seats that get none. Sharing is in proportion to slots
 * (times speed if weighted), and goes past a seat's slots only if all of them are too few. */
void beo_seats_fill(struct beo_seats *seats, int64_t ranks);
void beo_seats_share(struct beo_seats *seats, int64_t ranks, bool weighted);
/* The ranks that keep the fastest node full and the others in proportion. */
int64_t beo_seats_weighted_slots(const struct beo_seats *seats);

/* network.c */

enum beo_network_kind {
    BEO_NETWORK_TREE,
    BEO_NETWORK_FULL,
    BEO_NETWORK_MESH,
    BEO_NETWORK_TORUS, /* or a ring */
    BEO_NETWORK_HYPERCUBE,
};

struct beo_network {
    enum beo_network_kind kind;
    bool has_axes;      /* a mesh, torus or hypercube */
    int size[BEO_AXES]; /* if so */
};

/* Describes the site's network, and gives each seat its switch_id, at and local. */
int beo_network_survey(struct beo_network *network, const struct beo_site *site,
                       const struct beo_grid *grid, struct beo_seats *seats, struct beo_error *err);
int beo_network_hops(const struct beo_network *network, const struct beo_seat *a,
                     const struct beo_seat *b);
/* Sorts seats so that each lies next to the one before it. */
void beo_network_sort(const struct beo_network *network, struct beo_seats *seats);
/* The size of the box that the seats' local coordinates lie in. */
void beo_seats_extent(const struct beo_seats *seats, int extent[BEO_AXES]);

/* box.c */

#define BEO_MAX_BOXES 4

/* Finds compact boxes of a network with axes that hold the ranks, the most promising first.
 * Returns how many, at least one; the caller frees their items. */
size_t beo_boxes_find(const struct beo_network *network, const struct beo_seats *seats,
                      int64_t ranks, const struct beo_grid *grid,
                      struct beo_seats boxes[BEO_MAX_BOXES]);

/* grid.c and bisect.c. An order gives each rank's index among the seats; the caller frees it. */

uint32_t *beo_order_block(const struct beo_seats *seats, size_t ranks);
uint32_t *beo_order_round_robin(const struct beo_seats *seats, size_t ranks);
/* Equal tiles of the grid, laid out as the seats are. NULL if the sizes do not allow it. */
uint32_t *beo_order_tiles(const struct beo_seats *seats, const struct beo_grid *grid);
uint32_t *beo_order_bisect(const struct beo_network *network, const struct beo_seats *seats,
                           const struct beo_grid *grid);
/* Bisection of the grid of the best equal tiles, a seat to each. NULL if there are none. */
uint32_t *beo_order_bisect_tiles(const struct beo_network *network, const struct beo_seats *seats,
                                 const struct beo_grid *grid);
/* The pairs of neighbours that tiling a box with the grid parts, or -1 if it cannot be done.
 * Box axis i then runs along grid axis pairing[i]. */
int64_t beo_grid_tiling(const struct beo_grid *grid, const int box[BEO_AXES],
                        int pairing[BEO_AXES]);
struct beo_hops beo_grid_hops(const struct beo_grid *grid, const struct beo_network *network,
                              const struct beo_seats *seats, const uint32_t *order);

/* Between a point of a box and its number, the last axis varying fastest. */
static inline size_t beo_point_index(const int at[BEO_AXES], const int size[BEO_AXES])
{
    return ((size_t)at[0] * (size_t)size[1] + (size_t)at[1]) * (size_t)size[2] + (size_t)at[2];
}

static inline void beo_point_at(size_t index, const int size[BEO_AXES], int at[BEO_AXES])
{
    for (int axis = BEO_AXES - 1; axis >= 0; axis--) {
        at[axis] = (int)(index % (size_t)size[axis]);
        index /= (size_t)size[axis];
    }
}

/* Steps to the next point. After the last, returns false and is back at the first. */
static inline bool beo_point_next(int at[BEO_AXES], const int size[BEO_AXES])
{
    for (int axis = BEO_AXES - 1; axis >= 0; axis--) {
        if (++at[axis] < size[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}

static inline size_t beo_volume(const int size[BEO_AXES])
{
    return (size_t)size[0] * (size_t)size[1] * (size_t)size[2];
}

/* For qsort(). */
#define BEO_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
