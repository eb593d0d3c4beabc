#include "cli/wish.h"

#include "common/units.h"

#include <inttypes.h>
#include <strings.h>

#define MAX_PER_NODE 100000

struct word {
    const char *text;
    int value;
};

static const struct word units[] = {
    {"cores", BEO_SLOT_CORE},     {"core", BEO_SLOT_CORE},
    {"threads", BEO_SLOT_THREAD}, {"thread", BEO_SLOT_THREAD},
    {"sockets", BEO_SLOT_SOCKET}, {"socket", BEO_SLOT_SOCKET},
    {"numa", BEO_SLOT_NUMA},      {0},
};
static const struct word orders[] = {
    {"block", false}, {"round-robin", true}, {"roundrobin", true}, {"cyclic", true}, {0},
};

static int read_word(const struct beo_cli *cli, const char *flag, const struct word *words,
                     const char *expected, int *value, struct beo_error *err)
{
    const char *given = beo_cli_value(cli, flag);
    for (; given && words->text; words++)
        if (strcasecmp(given, words->text) == 0) {
            *value = words->value;
            return 0;
        }
    return given ? beo_fail(err, "--%s: '%s' is not %s", flag, given, expected) : 0;
}

static int read_values(const struct beo_cli *cli, struct beo_wish *wish, struct beo_error *err)
{
    int64_t per_node = 0;
    int64_t threads = 0;
    int unit = BEO_SLOT_CORE;
    int round_robin = false;
    if (beo_cli_integer(cli, "ranks", 1, BEO_MAX_RANKS, &wish->ranks, err) < 0 ||
        beo_cli_integer(cli, "per-node", 1, MAX_PER_NODE, &per_node, err) < 0 ||
        beo_cli_integer(cli, "threads-per-rank", 1, MAX_PER_NODE, &threads, err) < 0 ||
        read_word(cli, "slots", units, "cores, threads, sockets or numa", &unit, err) < 0 ||
        read_word(cli, "order", orders, "block or round-robin", &round_robin, err) < 0)
        return -1;
    wish->per_node = (int)per_node;
    wish->threads_per_rank = (int)threads;
    wish->unit = (enum beo_slot_unit)unit;
    wish->round_robin = round_robin;

    const char *memory = beo_cli_value(cli, "mem-per-rank");
    if (memory && beo_parse_size(memory, &wish->mem_per_rank, err) < 0)
        return beo_fail_within(err, "--mem-per-rank");
    /* Slurm reads a bare number as megabytes, and beo elsewhere as bytes. */
    if (memory && wish->mem_per_rank < (1U << 20))
        return beo_fail(err, "--mem-per-rank: %s is under a megabyte; write 512M or 2G", memory);
    const char *grid = beo_cli_value(cli, "grid");
    if (grid && beo_grid_parse(grid, &wish->grid, err) < 0)
        return beo_fail_within(err, "--grid");
    return 0;
}

int beo_wish_read(const struct beo_cli *cli, struct beo_wish *wish, struct beo_error *err)
{
    wish->idle = beo_cli_flag(cli, "idle");
    wish->weighted = beo_cli_flag(cli, "weighted");
    wish->ignore_topology = beo_cli_flag(cli, "ignore-topology");
    wish->grid.periodic = beo_cli_flag(cli, "periodic");
    if (read_values(cli, wish, err) < 0)
        return -1;
    if (wish->idle && beo_cli_flag(cli, "offline"))
        return beo_fail(err, "--idle needs to ask the nodes, which --offline forbids");
    if (wish->grid.periodic && !beo_grid_ranks(&wish->grid))
        return beo_fail(err, "--periodic needs --grid");
    if (wish->weighted && wish->per_node)
        return beo_fail(err, "--weighted and --per-node both set each node's ranks; give one");
    return 0;
}

int beo_wish_check_ranks(const struct beo_wish *wish, struct beo_error *err)
{
    size_t cells = beo_grid_ranks(&wish->grid);
    if (cells && wish->ranks && (size_t)wish->ranks != cells)
        return beo_fail(err, "--grid has %zu ranks, but -n asks for %" PRId64, cells, wish->ranks);
    return 0;
}

void beo_say_left_out(const struct beo_placement *placement)
{
    for (size_t i = 0; i < placement->reasons.count; i++) {
        char *nodes = beo_nodeset_fold(placement->left_out[i].items, placement->left_out[i].count);
        beo_cli_say(0, "left out %s: %s", nodes, placement->reasons.items[i]);
        free(nodes);
    }
}

void beo_say_hops(const struct beo_wish *wish, const struct beo_placement *placement)
{
    if (beo_grid_ranks(&wish->grid))
        beo_cli_say(0, "hops between neighbours: mean %.2f, worst %d (plain order: %.2f and %d)",
                    placement->hops.mean, placement->hops.worst, placement->plain_hops.mean,
                    placement->plain_hops.worst);
}
