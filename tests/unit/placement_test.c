#include "common/buffer.h"
#include "provision/placement/placement.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_NODES 512
#define GB 1073741824.0

static struct beo_offer offers[MAX_NODES];
static struct beo_topology topology;
static struct beo_site site;
static struct beo_placement placed; /* by the last place(), without its lists */

/* Idle nodes n1, n2... with two sockets and two threads a core. */
static void make_site(size_t count, int cores)
{
    static char names[MAX_NODES][24];
    for (size_t i = 0; i < count; i++) {
        snprintf(names[i], sizeof names[i], "n%zu", i + 1);
        offers[i] = (struct beo_offer){.name = names[i],
                                       .position = i,
                                       .sockets = 2,
                                       .cores = cores,
                                       .threads = 2 * cores,
                                       .numa_nodes = 4,
                                       .mem_free_bytes = 8 * GB};
    }
    topology = (struct beo_topology){0};
    site = (struct beo_site){offers, count, &topology, count};
}

/* "n1:4 n2:2", or the error; then the nodes left out. Lasts until the next call. */
static const char *place(struct beo_wish wish)
{
    static char result[65536];
    struct beo_placement placement = {0};
    struct beo_buffer text = {0};
    struct beo_error err;
    if (beo_place(&site, &wish, &placement, &err) < 0) {
        beo_buffer_printf(&text, "%s\n", err.text);
    } else {
        char *file = beo_hostfile_write(&placement.file, "mpich", NULL);
        CU_ASSERT_EQUAL(beo_hostfile_slots(&placement.file), placement.ranks);
        beo_buffer_puts(&text, file);
        free(file);
    }
    for (size_t i = 0; i < placement.reasons.count; i++)
        beo_buffer_printf(&text, "(%s %s)\n", placement.left_out[i].items[0],
                          placement.reasons.items[i]);
    snprintf(result, sizeof result, "%.*s", (int)text.length - 1, text.data);
    for (char *end = result; (end = strchr(end, '\n'));)
        *end = ' ';
    placed = placement;
    beo_placement_free(&placement);
    beo_buffer_free(&text);
    return result;
}

#define PLACE(...) place((struct beo_wish){__VA_ARGS__})

static void counts_slots_in_each_unit(void)
{
    make_site(1, 8);
    ASSERT_TEXT(PLACE(0), "n1:8");
    ASSERT_TEXT(PLACE(.unit = BEO_SLOT_THREAD), "n1:16");
    CU_ASSERT_FALSE(placed.crowded);
    ASSERT_TEXT(PLACE(.unit = BEO_SLOT_SOCKET), "n1:2");
    ASSERT_TEXT(PLACE(.unit = BEO_SLOT_NUMA), "n1:4");
    ASSERT_TEXT(PLACE(.threads_per_rank = 3), "n1:2");
    ASSERT_TEXT(PLACE(.threads_per_rank = 4, .unit = BEO_SLOT_NUMA), "n1:2");
    ASSERT_TEXT(PLACE(.threads_per_rank = 4, .unit = BEO_SLOT_THREAD), "n1:4");
    ASSERT_CONTAINS(PLACE(.threads_per_rank = 9), "too few cores");
    ASSERT_TEXT(PLACE(.per_node = 9), "n1:9");
    CU_ASSERT_TRUE(placed.crowded);
    offers[0].slots = 3;
    ASSERT_TEXT(PLACE(.unit = BEO_SLOT_THREAD), "n1:3");
    ASSERT_CONTAINS(PLACE(.per_node = 4), "too few slots in the cluster file");
}

static void leaves_out_what_is_down_busy_full_or_unknown(void)
{
    make_site(4, 4);
    offers[0].unavailable = "down";
    offers[1].busy_threads = 2.9;
    offers[2].busy_threads = 0.2;
    offers[2].mem_free_bytes = 5 * GB;
    offers[3].busy_threads = offers[3].mem_free_bytes = NAN;
    ASSERT_TEXT(PLACE(0), "n2:4 n3:4 n4:4 (n1 down)");
    ASSERT_TEXT(PLACE(.idle = true), "n2:1 n3:4 (n1 down) (n4 load unknown)");
    ASSERT_TEXT(PLACE(.idle = true, .per_node = 2), "n3:2 (n1 down) (n2 busy) (n4 load unknown)");
    ASSERT_CONTAINS(PLACE(.idle = true, .unit = BEO_SLOT_SOCKET), "n3:2 (n1 down) (n2 busy)");
    ASSERT_TEXT(PLACE(.mem_per_rank = (uint64_t)(2 * GB)),
                "n2:4 n3:2 (n1 down) (n4 free memory unknown)");
    ASSERT_CONTAINS(PLACE(.mem_per_rank = (uint64_t)(6 * GB)),
                    "n2:1 (n1 down) (n3 too little free memory)");
}

static void offers_a_workstation_only_while_nobody_uses_it(void)
{
    make_site(2, 4);
    offers[1].only_when_idle = true;
    ASSERT_TEXT(PLACE(0), "n1:4 n2:4");
    offers[1].users = 1;
    ASSERT_TEXT(PLACE(0), "n1:4 (n2 only_when_idle, and in use)");
    offers[1].users = NAN;
    ASSERT_TEXT(PLACE(0), "n1:4 (n2 only_when_idle, and not known to be idle)");
    offers[1].users = 0;
    offers[1].busy_threads = 1;
    ASSERT_TEXT(PLACE(0), "n1:4 (n2 only_when_idle, and in use)");
}

static void too_few_slots_is_an_error_unless_oversubscribing(void)
{
    make_site(2, 2);
    offers[1].cores = 4;
    ASSERT_TEXT(PLACE(.ranks = 7), "7 ranks do not fit: there are 6 slots on 2 nodes");
    ASSERT_TEXT(PLACE(.ranks = 12, .oversubscribe = true), "n1:4 n2:8");
    CU_ASSERT_TRUE(placed.crowded);
    ASSERT_TEXT(PLACE(.ranks = 14, .oversubscribe = true, .mem_per_rank = GB), "n1:6 n2:8");
    ASSERT_CONTAINS(PLACE(.ranks = 17, .oversubscribe = true, .mem_per_rank = GB), "16 slots");
    ASSERT_CONTAINS(PLACE(.ranks = 7, .oversubscribe = true, .idle = true), "6 slots");
    ASSERT_CONTAINS(PLACE(.ranks = 3, .oversubscribe = true, .per_node = 1), "2 slots");
    offers[0].unavailable = offers[1].unavailable = "down";
    ASSERT_CONTAINS(PLACE(0), "0 slots");
}

static void packs_onto_the_fewest_and_least_loaded(void)
{
    make_site(4, 4);
    offers[0].busy_threads = 2;
    offers[1].busy_threads = 0.3;
    ASSERT_TEXT(PLACE(.ranks = 6), "n2:4 n3:2");
    offers[3].cores = 8;
    offers[3].busy_threads = 1;
    ASSERT_TEXT(PLACE(.ranks = 4), "n2:4");
    ASSERT_TEXT(PLACE(.ranks = 6), "n4:6");
    ASSERT_TEXT(PLACE(.ranks = 12), "n2:4 n4:8");
    ASSERT_TEXT(PLACE(.ranks = 3, .per_node = 2), "n2:2 n3:1");
}

static void deals_ranks_round_robin(void)
{
    make_site(3, 1);
    offers[1].cores = 3;
    offers[2].cores = 2;
    ASSERT_TEXT(PLACE(.round_robin = true), "n1:1 n2:1 n3:1 n2:1 n3:1 n2:1");
    make_site(3, 4);
    ASSERT_TEXT(PLACE(.round_robin = true, .ranks = 5), "n1:1 n2:1 n1:1 n2:1 n1:1");
}

static void shares_ranks_by_speed(void)
{
    make_site(3, 8);
    offers[0].speed = 2;
    offers[2].speed = 0.5;
    ASSERT_TEXT(PLACE(.weighted = true), "n1:8 n2:4 n3:2");
    ASSERT_TEXT(PLACE(.weighted = true, .ranks = 7), "n1:4 n2:2 n3:1");
    ASSERT_TEXT(PLACE(.weighted = true, .ranks = 20), "n1:8 n2:8 n3:4");
    ASSERT_TEXT(PLACE(.weighted = true, .ranks = 1), "n1:1");
    ASSERT_TEXT(PLACE(.weighted = true, .ranks = 28, .oversubscribe = true), "n1:16 n2:8 n3:4");
}

static void spans_the_fewest_switches(void)
{
    make_site(7, 2);
    for (size_t i = 0; i < 7; i++)
        offers[i].switch_name = i % 2 ? "even" : "odd";
    offers[0].busy_threads = 2;
    ASSERT_TEXT(PLACE(.ranks = 8), "n1:2 n3:2 n5:2 n7:2");
    CU_ASSERT_EQUAL(placed.switches, 1);
    ASSERT_TEXT(PLACE(.ranks = 6), "n3:2 n5:2 n7:2");
    ASSERT_TEXT(PLACE(.per_node = 1), "n1:1 n3:1 n5:1 n7:1 n2:1 n4:1 n6:1");
    CU_ASSERT_EQUAL(placed.switches, 2);
    ASSERT_TEXT(PLACE(.ranks = 4, .ignore_topology = true), "n2:2 n3:2");
    offers[2].busy_threads = 2;
    ASSERT_TEXT(PLACE(.ranks = 6), "n2:2 n4:2 n6:2");

    ASSERT_TEXT(PLACE(.per_node = 1, .grid.size = {7, 1, 1}), "n1:1 n3:1 n5:1 n7:1 n2:1 n4:1 n6:1");
    CU_ASSERT_DOUBLE_EQUAL(placed.hops.mean, 14.0 / 6, 1e-9);
    CU_ASSERT_DOUBLE_EQUAL(placed.plain_hops.mean, 4, 1e-9);
}

static void shape_site(const char *shape, const char *dims, int cores)
{
    struct beo_grid size = {0};
    CU_ASSERT_EQUAL(beo_grid_parse(dims, &size, NULL), 0);
    make_site(beo_grid_ranks(&size), cores);
    topology = (struct beo_topology){(char *)shape, {size.size[0], size.size[1], size.size[2]}, 3};
}

/* Each mean is that of the best tiling, from the pairs that it parts. */
static void keeps_neighbours_close(void)
{
    static const struct {
        const char *shape, *dims;
        int cores;
        const char *grid;
        bool periodic;
        double mean;
        int worst;
    } cases[] = {
        {"ring", "8", 1, "8", true, 1, 1},
        {"ring", "8", 4, "2x16", false, 14.0 / 46, 1},
        {"mesh", "4x4", 1, "16", false, 1, 1},
        {"mesh", "4x4", 1, "2x2", false, 1, 1},
        {"mesh", "8x8", 1, "2x8", false, 1, 1},
        {"mesh", "2x8", 1, "8x2", false, 1, 1},
        {"mesh", "4x4", 4, "8x8", false, 48.0 / 112, 1},
        {"torus", "4x4", 4, "8x8", true, 0.5, 1},
        {"torus", "4x4x4", 8, "8x8x8", true, 0.5, 1},
        {"torus", "8x8x8", 1, "2x3x4", false, 1, 1},
        {"hypercube", "16", 1, "16", true, 1, 1},
        {"hypercube", "16", 1, "4x4", true, 1, 1},
        {"hypercube", "16", 1, "3x3", false, 1, 1},
        {"hypercube", "64", 2, "2x8x8", true, 256.0 / 320, 1},
        {"full", "4", 4, "4x4", false, 8.0 / 24, 1},
        {"full", "9", 4, "6x6", false, 24.0 / 60, 1},
        {"tree", "8", 8, "4x4x4", false, 96.0 / 144, 2},
        {"tree", "12", 6, "8x9", false, 2 * 43.0 / 127, 2},
    };
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        struct beo_wish wish = {.grid.periodic = cases[i].periodic};
        shape_site(cases[i].shape, cases[i].dims, cases[i].cores);
        beo_grid_parse(cases[i].grid, &wish.grid, NULL);
        place(wish);
        char found[100];
        char expected[100];
        snprintf(found, sizeof found, "%s on %s: %.3f %d", cases[i].grid, cases[i].shape,
                 placed.hops.mean, placed.hops.worst);
        snprintf(expected, sizeof expected, "%s on %s: %.3f %d", cases[i].grid, cases[i].shape,
                 cases[i].mean, cases[i].worst);
        ASSERT_TEXT(found, expected);
    }
}

static void finds_a_box_clear_of_down_and_busy_nodes(void)
{
    shape_site("ring", "6", 1);
    offers[2].unavailable = "down";
    ASSERT_TEXT(PLACE(.grid.size = {5, 1, 1}), "n4:1 n5:1 n6:1 n1:1 n2:1 (n3 down)");
    CU_ASSERT_EQUAL(placed.plain_hops.worst, 2);
    shape_site("mesh", "3x3", 1);
    offers[0].unavailable = "down";
    offers[2].busy_threads = 1;
    ASSERT_TEXT(PLACE(.ranks = 4), "n4:1 n5:1 n7:1 n8:1 (n1 down)");
}

static void beats_the_plain_order_where_no_tiling_fits(void)
{
    shape_site("torus", "8x8", 8);
    offers[9].unavailable = offers[42].unavailable = "down";
    PLACE(.grid.size = {21, 22, 1});
    CU_ASSERT(placed.hops.mean < 0.5 * placed.plain_hops.mean);
    CU_ASSERT(placed.hops.worst < placed.plain_hops.worst);
}

static void returns_to_a_node_no_more_often_than_the_launcher_bears(void)
{
    make_site(8, 64);
    ASSERT_CONTAINS(PLACE(.grid = {.size = {8, 8, 8}}), "n1:4 n2:4 n1:4 ");
    ASSERT_CONTAINS(PLACE(.grid = {.size = {8, 8, 8}, .max_visits = 8}),
                    "n1:16 n2:16 n5:16 n6:16 n1:16 ");
    CU_ASSERT(placed.hops.mean < placed.plain_hops.mean);
    make_site(2, 9);
    ASSERT_TEXT(PLACE(.round_robin = true), "n1:1 n2:1");
}

static void random_site(void)
{
    static const char *const shapes[] = {"tree", "full", "mesh", "torus", "hypercube"};
    static const char *const switches[] = {NULL, "a", "b", "c"};
    char dims[80];
    snprintf(dims, sizeof dims, "%zux%zux%zu", 1 + unit_random(4), 1 + unit_random(4),
             1 + unit_random(3));
    shape_site(shapes[unit_random(BEO_COUNT(shapes))], dims, 4);
    bool equal = unit_random(2);
    for (size_t i = 0; !equal && i < site.offer_count; i++) {
        offers[i].cores = 1 + (int)unit_random(6);
        offers[i].switch_name = switches[unit_random(4)];
        offers[i].busy_threads = (double)unit_random(3);
        offers[i].speed = 0.25 * (double)unit_random(8);
        offers[i].unavailable = i && !unit_random(6) ? "down" : NULL;
    }
}

static void every_rank_gets_a_slot_on_a_node_that_is_up(void)
{
    for (int round = 0; round < 3000; round++) {
        random_site();
        struct beo_wish wish = {.weighted = !unit_random(5),
                                .round_robin = !unit_random(5),
                                .oversubscribe = !unit_random(4)};
        int64_t slots = 0;
        for (size_t i = 0; i < site.offer_count; i++)
            slots += offers[i].unavailable ? 0 : offers[i].cores;
        for (int axis = 0; axis < BEO_GRID_DIMS; axis++)
            wish.grid.size[axis] = 1 + (int)unit_random(5);
        wish.ranks = (int64_t)beo_grid_ranks(&wish.grid);
        if (!unit_random(3))
            wish.grid = (struct beo_grid){0};

        struct beo_placement placement = {0};
        bool fits = beo_place(&site, &wish, &placement, NULL) == 0;
        CU_ASSERT_EQUAL(fits, wish.ranks <= slots || wish.oversubscribe);
        CU_ASSERT_EQUAL(beo_hostfile_slots(&placement.file), fits ? (size_t)wish.ranks : 0);
        for (size_t i = 0; i < placement.file.names.count; i++) {
            const struct beo_offer *offer =
                &offers[strtol(placement.file.names.items[i] + 1, NULL, 10) - 1];
            int ranks = placement.file.hosts[i].slots;
            CU_ASSERT(!offer->unavailable && ranks > 0);
            CU_ASSERT(ranks <= offer->cores || wish.ranks > slots);
            for (size_t rank = 0; placement.file.order && rank < placement.ranks; rank++)
                ranks -= placement.file.order[rank] == i;
            CU_ASSERT(!placement.file.order || ranks == 0);
        }
        beo_placement_free(&placement);
    }
}

static void reads_grids(void)
{
    static const char *const bad[] = {"", "x", "4x", "0x4", "2x2x2x2", "4.5", "-1", "9999x9999"};
    struct beo_grid grid = {0};
    CU_ASSERT_EQUAL(beo_grid_parse("2X3x4", &grid, NULL), 0);
    CU_ASSERT(grid.size[0] == 2 && grid.size[1] == 3 && grid.size[2] == 4);
    CU_ASSERT_EQUAL(beo_grid_parse("5", &grid, NULL), 0);
    CU_ASSERT_EQUAL(beo_grid_ranks(&grid), 5);
    for (size_t i = 0; i < BEO_COUNT(bad); i++)
        CU_ASSERT_EQUAL(beo_grid_parse(bad[i], &grid, NULL), -1);
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(counts_slots_in_each_unit),
    UNIT_TEST(leaves_out_what_is_down_busy_full_or_unknown),
    UNIT_TEST(offers_a_workstation_only_while_nobody_uses_it),
    UNIT_TEST(too_few_slots_is_an_error_unless_oversubscribing),
    UNIT_TEST(packs_onto_the_fewest_and_least_loaded),
    UNIT_TEST(deals_ranks_round_robin),
    UNIT_TEST(shares_ranks_by_speed),
    UNIT_TEST(spans_the_fewest_switches),
    UNIT_TEST(keeps_neighbours_close),
    UNIT_TEST(finds_a_box_clear_of_down_and_busy_nodes),
    UNIT_TEST(beats_the_plain_order_where_no_tiling_fits),
    UNIT_TEST(returns_to_a_node_no_more_often_than_the_launcher_bears),
    UNIT_TEST(every_rank_gets_a_slot_on_a_node_that_is_up),
    UNIT_TEST(reads_grids),
    {0},
};
