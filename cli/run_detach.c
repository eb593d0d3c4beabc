#include "cli/run_detach.h"

#include "cli/jobs.h"
#include "common/nodeset.h"

#include <string.h>

/* One argument may hold 128 KB, so a long list of nodes takes several. */
#define NODES_FLAG_BYTES 65536

/* These are replaced by the nodes that were chosen, so that `beo jobs` shows the truth. */
static bool is_spent(const char *flag)
{
    static const char *const spent[] = {"detach",  "nodes",         "group", "all",
                                        "exclude", "exclude-group", "json"};
    for (size_t i = 0; i < BEO_COUNT(spent); i++)
        if (strcmp(flag, spent[i]) == 0)
            return true;
    return false;
}

static void add_nodes(struct beo_list *argv, const struct beo_names *nodes)
{
    struct beo_buffer flag = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        beo_buffer_printf(&flag, "%s%s", flag.length ? "," : "--nodes=", nodes->items[i]);
        if (flag.length > NODES_FLAG_BYTES || i + 1 == nodes->count)
            beo_list_add_owned(argv, beo_buffer_take(&flag));
    }
}

int beo_run_detach(const struct beo_cli *cli, const struct beo_names *nodes)
{
    struct beo_list argv = {0};
    const struct beo_list words = {cli->args, cli->arg_count};
    beo_list_add_owned(&argv, beo_program_path("beo"));
    beo_list_add(&argv, "run");
    for (const struct beo_given *given = cli->given; given < cli->given + cli->given_count; given++)
        if (!is_spent(given->option->name))
            beo_cli_add_flag(&argv, given);
    if (beo_cli_flag(cli, "queue"))
        beo_list_add(&argv, "--wait");
    add_nodes(&argv, nodes);
    beo_list_add(&argv, "--");
    beo_list_extend(&argv, &words);

    char *title = beo_list_join(&words, " ");
    const char *queue = beo_cli_value(cli, "queue");
    char *folded =
        queue ? beo_format("queue %s", queue) : beo_nodeset_fold(nodes->items, nodes->count);
    struct beo_job_request request = {
        .title = title, .nodes = folded, .argv = (const char *const *)argv.items};
    int status = beo_jobs_submit(cli, &request, true);
    free(folded);
    free(title);
    beo_list_free(&argv);
    return status;
}
