#include "cli/offers.h"
#include "cli/wish.h"
#include "common/file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct beo_option options[] = {
    {"output", 'o', "FILE", "write here, and only if all is well"},
    {"format", 0, "NAME",
     "openmpi, rankfile, mpich, intel, mvapich, lam, mpich1, slurm, pbs, plain"},
    BEO_WISH_OPTIONS,
    {"oversubscribe", 0, NULL, "allow more ranks than slots"},
    {0},
};

static json_t *hops_json(const struct beo_hops *hops)
{
    return json_pack("{s:f,s:i}", "mean", hops->mean, "worst", hops->worst);
}

static json_t *nodes_json(const struct beo_hostfile *file, size_t ranks)
{
    json_t *nodes = json_array();
    json_t **lists = beo_alloc(file->names.count, sizeof *lists);
    json_int_t next = 0;
    for (size_t i = 0; i < file->names.count; i++) {
        lists[i] = json_array();
        for (int slot = 0; !file->order && slot < file->hosts[i].slots; slot++)
            json_array_append_new(lists[i], json_integer(next++));
        json_array_append_new(nodes, json_pack("{s:s,s:i,s:o}", "name", file->names.items[i],
                                               "slots", file->hosts[i].slots, "ranks", lists[i]));
    }
    for (size_t rank = 0; file->order && rank < ranks; rank++)
        json_array_append_new(lists[file->order[rank]], json_integer((json_int_t)rank));
    free(lists);
    return nodes;
}

static json_t *report_json(const struct beo_wish *wish, const struct beo_placement *placement,
                           const struct beo_dialect *dialect, const char *text)
{
    json_t *left_out = json_array();
    for (size_t i = 0; i < placement->reasons.count; i++)
        for (size_t j = 0; j < placement->left_out[i].count; j++)
            json_array_append_new(left_out,
                                  json_pack("{s:s,s:s}", "name", placement->left_out[i].items[j],
                                            "reason", placement->reasons.items[i]));
    bool has_grid = beo_grid_ranks(&wish->grid) > 0;
    return json_pack("{s:o,s:I,s:I,s:o?,s:o?,s:o,s:s,s:s}", "nodes",
                     nodes_json(&placement->file, placement->ranks), "ranks",
                     (json_int_t)placement->ranks, "switches", (json_int_t)placement->switches,
                     "hops", has_grid ? hops_json(&placement->hops) : NULL, "plain_hops",
                     has_grid ? hops_json(&placement->plain_hops) : NULL, "left_out", left_out,
                     "format", dialect->name, "machinefile", text);
}

/* A plain file is replaced whole, since a launcher may be reading it. */
static int save(const char *path, const char *text, struct beo_error *err)
{
    struct stat old;
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return beo_file_write_fd(STDOUT_FILENO, text, strlen(text)) < 0
                   ? beo_fail_errno(err, "write the machinefile")
                   : 0;
    mode_t mask = umask(0);
    umask(mask);
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return beo_fail(err, "%s is not a plain file; use > to write to it", path);
    return beo_file_replace(path, text, strlen(text), exists ? old.st_mode & 0777 : 0666 & ~mask,
                            err);
}

static int deliver(const struct beo_cli *cli, const struct beo_wish *wish,
                   const struct beo_placement *placement, const struct beo_dialect *dialect)
{
    struct beo_error err;
    const char *path = beo_cli_value(cli, "output");
    char *text = beo_hostfile_write(&placement->file, dialect->name, &err);
    if (!text || ((path || !cli->json) && save(path, text, &err) < 0)) {
        free(text);
        return beo_cli_fail(BEO_EXIT_FAILED, &err);
    }
    if (cli->json)
        beo_cli_print_json(report_json(wish, placement, dialect, text));
    else
        beo_say_hops(wish, placement);
    if (dialect->max_visits && beo_hostfile_is_cycle(&placement->file) &&
        placement->file.hosts[0].slots > dialect->max_visits)
        beo_cli_say(0, "the launcher will go round this list; give it -n %zu", placement->ranks);
    if (placement->file.order && dialect->order_advice)
        beo_cli_say(0, "for ranks to follow this order, %s", dialect->order_advice);
    free(text);
    return BEO_EXIT_OK;
}

static int write_machinefile(struct beo_cli *cli, struct beo_wish *wish, struct beo_offers *offers)
{
    struct beo_error err;
    if (beo_offers_load(offers, cli, &err) < 0)
        return beo_cli_fail(BEO_EXIT_USAGE, &err);
    const struct beo_stack *stack = beo_inventory_stack(cli->inventory, NULL);
    const char *format = beo_cli_value(cli, "format");
    if (!format && stack)
        format = stack->kind;
    if (!format)
        format = cli->cluster->stack_count ? cli->cluster->stacks[0].kind : "openmpi";
    const struct beo_dialect *dialect = beo_dialect_find(format, &err);
    if (!dialect)
        return beo_cli_fail(BEO_EXIT_USAGE, &err);
    wish->grid.max_visits = dialect->max_visits;
    int status = beo_offers_update(offers, wish);
    if (status != BEO_EXIT_OK)
        return status;

    struct beo_placement placement = {0};
    int placed = beo_place(&offers->site, wish, &placement, &err);
    beo_say_left_out(&placement);
    status =
        placed < 0 ? beo_cli_fail(BEO_EXIT_FAILED, &err) : deliver(cli, wish, &placement, dialect);
    beo_placement_free(&placement);
    return status;
}

static int run(struct beo_cli *cli)
{
    struct beo_wish wish = {.oversubscribe = beo_cli_flag(cli, "oversubscribe")};
    struct beo_error err;
    if (cli->arg_count)
        return beo_cli_usage(cli, "unexpected '%s'; -w chooses nodes, and -o names the file",
                             cli->args[0]);
    if (beo_wish_read(cli, &wish, &err) < 0 || beo_wish_check_ranks(&wish, &err) < 0)
        return beo_cli_fail(BEO_EXIT_USAGE, &err);

    struct beo_offers offers = {0};
    int status = write_machinefile(cli, &wish, &offers);
    beo_offers_free(&offers);
    return status;
}

const struct beo_command beo_command_machinefile = {
    .name = "machinefile",
    .usage = "[-o FILE] [--format NAME] [-n N]",
    .summary = "List the nodes that are up, for an MPI launcher",
    .example = "beo machinefile > hosts\n"
               "beo machinefile -n 64 --idle --format mpich -o hosts\n"
               "beo machinefile --grid 8x8 --format rankfile",
    .options = options,
    .run = run,
};
