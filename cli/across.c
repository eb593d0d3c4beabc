#include "cli/across.h"

#include "bridge/gateway.h"
#include "cli/jobs.h"
#include "cli/remote.h"
#include "common/text.h"
#include "common/units.h"
#include "provision/across/across.h"

#include <inttypes.h>
#include <string.h>

struct member {
    int64_t ranks;
    struct beo_cli cli; /* as if only this cluster had been named */
};

struct plan {
    struct beo_cli *cli;
    struct beo_list names;
    struct member members[BEO_BRIDGE_MAX_CLUSTERS];
    struct beo_side sides[BEO_BRIDGE_MAX_CLUSTERS];
    struct beo_across across;
};

static int read_member(struct plan *plan, char *word, struct beo_error *err)
{
    char *colon = strrchr(word, ':');
    if (!colon || colon == word)
        return beo_fail(err, "\"%s\" is not CLUSTER:RANKS, as in a:8,b:8", word);
    *colon = '\0';
    if (plan->names.count == BEO_BRIDGE_MAX_CLUSTERS)
        return beo_fail(err, "there can be at most %d clusters", BEO_BRIDGE_MAX_CLUSTERS);
    if (beo_list_has(&plan->names, word))
        return beo_fail(err, "%s is named twice", word);
    if (beo_parse_integer(colon + 1, 1, BEO_BRIDGE_MAX_RANKS,
                          &plan->members[plan->names.count].ranks, err) < 0)
        return beo_fail_within(err, "%s", word);
    beo_list_add(&plan->names, word);
    return 0;
}

static int read_members(struct plan *plan, struct beo_error *err)
{
    struct beo_list values = {0};
    struct beo_list words = {0};
    int result = 0;
    beo_cli_values(plan->cli, "across", &values);
    for (size_t i = 0; i < values.count; i++)
        beo_list_split(&words, values.items[i], ", \t");
    for (size_t i = 0; result == 0 && i < words.count; i++)
        result = read_member(plan, words.items[i], err);
    if (result == 0 && plan->names.count < 2)
        result = beo_fail(err, "name two clusters or more; plain beo run suits one");
    beo_list_free(&words);
    beo_list_free(&values);
    return result < 0 ? beo_fail_within(err, "--across") : 0;
}

static int read_request(struct plan *plan, struct beo_error *err)
{
    static const char *const unsuited[] = {"ranks", "cluster", "config", "grid", "profile"};
    const struct beo_cli *cli = plan->cli;
    struct beo_across *across = &plan->across;
    for (size_t i = 0; i < BEO_COUNT(unsuited); i++)
        if (beo_cli_flag(cli, unsuited[i]))
            return beo_fail(err, "--%s does not go with --across", unsuited[i]);
    if (!cli->arg_count)
        return beo_fail(err, "no program to run");
    for (size_t i = 0; i < cli->arg_count; i++)
        if (strcmp(cli->args[i], ":") == 0)
            return beo_fail(err, "--across runs one program, so ':' does not go with it");
    *across = (struct beo_across){.sides = plan->sides,
                                  .direct = !beo_cli_flag(cli, "via-ssh"),
                                  .has_outputs = beo_cli_flag(cli, "output"),
                                  .patience_s = BEO_BRIDGE_PATIENCE_S};
    if (read_members(plan, err) < 0 ||
        beo_cli_duration(cli, "patience", &across->patience_s, err) < 0)
        return -1;
    across->count = plan->names.count;
    return across->patience_s < 2 ? beo_fail(err, "--patience must be at least 2s") : 0;
}

/* "b:VALUE" is for cluster b alone. An output with no such prefix is for the cluster of rank 0, so
 * that one cluster's file never replaces another's unasked. Returns false if it is not for this. */
static bool narrow(const struct plan *plan, size_t index, struct beo_given *given)
{
    static const char *const ours[] = {"across", "via-ssh", "quiet", "patience"};
    for (size_t i = 0; i < BEO_COUNT(ours); i++)
        if (strcmp(given->option->name, ours[i]) == 0)
            return false;
    for (size_t i = 0; given->value && i < plan->names.count; i++) {
        size_t length = strlen(plan->names.items[i]);
        if (beo_text_starts(given->value, plan->names.items[i]) && given->value[length] == ':') {
            given->value += length + 1;
            return i == index;
        }
    }
    return index == 0 || strcmp(given->option->name, "output") != 0;
}

static void add_program(struct beo_list *argv, const struct beo_cli *cli)
{
    beo_list_add(argv, "--");
    beo_list_extend(argv, &(struct beo_list){cli->args, cli->arg_count});
}

static int detach(const struct beo_cli *cli)
{
    struct beo_list argv = {0};
    beo_list_add_owned(&argv, beo_program_path("beo"));
    beo_list_add(&argv, "run");
    for (const struct beo_given *given = cli->given; given < cli->given + cli->given_count; given++)
        if (strcmp(given->option->name, "detach") != 0 && strcmp(given->option->name, "json") != 0)
            beo_cli_add_flag(&argv, given);
    add_program(&argv, cli);
    char *title = beo_format("%s across %s", cli->args[0], beo_cli_value(cli, "across"));
    struct beo_job_request request = {.title = title, .argv = (const char *const *)argv.items};
    int status = beo_jobs_submit(cli, &request, true);
    free(title);
    beo_list_free(&argv);
    return status;
}

static void plan_job(struct plan *plan, size_t index)
{
    const struct beo_cli *cli = plan->cli;
    struct member *member = &plan->members[index];
    struct beo_list *argv = &plan->sides[index].argv;
    beo_list_add_owned(argv, beo_program_path("beo"));
    beo_list_split(argv, "run --quiet", " ");
    beo_list_addf(argv, "--cluster=%s", plan->names.items[index]);
    beo_list_addf(argv, "--ranks=%" PRId64, member->ranks);
    beo_list_addf(argv, "--patience=%.3f", plan->across.patience_s);
    for (size_t i = 0; i < cli->given_count; i++) {
        struct beo_given given = cli->given[i];
        if (!narrow(plan, index, &given))
            continue;
        *BEO_APPEND(member->cli.given, member->cli.given_count) = given;
        beo_cli_add_flag(argv, &given);
        if (strcmp(given.option->name, "queue") == 0)
            beo_list_add(argv, "--wait");
    }
    add_program(argv, cli);
}

static int find_cluster(struct plan *plan, size_t index, struct beo_error *err)
{
    struct beo_cli *cli = &plan->members[index].cli;
    struct beo_side *side = &plan->sides[index];
    side->name = plan->names.items[index];
    cli->command = plan->cli->command;
    if (beo_places_find(&cli->places, side->name, NULL, err) < 0 ||
        beo_cli_load_cluster(cli, true, err) < 0)
        return beo_fail_within(err, "%s", side->name);
    return 0;
}

static int reach_head(struct plan *plan, size_t index, struct beo_error *err)
{
    struct beo_cli *cli = &plan->members[index].cli;
    struct beo_side *side = &plan->sides[index];
    if (beo_cli_load_inventory(cli, err) < 0 ||
        (cli->remote && !(side->agent = beo_remote_agent(cli->remote, err))))
        return beo_fail_within(err, "%s", side->name);
    side->session = cli->remote ? cli->remote->head : NULL;
    side->address = plan->across.direct ? NULL : cli->inventory->head_address;
    return 0;
}

static void say_summary(const struct plan *plan, double seconds)
{
    int64_t ranks = 0;
    for (size_t i = 0; i < plan->names.count; i++)
        ranks += plan->members[i].ranks;
    char *route = plan->across.relayed
                      ? beo_format("%s went through this machine",
                                   beo_show_bytes((double)plan->across.relayed).text)
                      : beo_strdup("linked directly");
    beo_cli_say(0, "%" PRId64 " ranks on %zu clusters, %s; %s", ranks, plan->names.count,
                beo_show_duration(seconds).text, route);
    free(route);
}

static int run(struct plan *plan)
{
    struct beo_error err;
    if (read_request(plan, &err) < 0)
        return beo_cli_usage(plan->cli, "%s", err.text);
    for (size_t i = 0; i < plan->names.count; i++) {
        plan_job(plan, i);
        if (find_cluster(plan, i, &err) < 0)
            return beo_cli_fail(BEO_EXIT_USAGE, &err);
    }
    if (beo_cli_flag(plan->cli, "detach"))
        return detach(plan->cli);
    double began = beo_monotonic_seconds();
    for (size_t i = 0; i < plan->names.count; i++)
        if (reach_head(plan, i, &err) < 0)
            return beo_cli_fail(BEO_EXIT_FAILED, &err);
    int status = beo_across_run(uv_default_loop(), &plan->across, &err);
    if (status != BEO_EXIT_OK)
        return beo_cli_fail(plan->across.interrupted ? BEO_EXIT_INTERRUPTED : status, &err);
    if (!beo_cli_flag(plan->cli, "quiet"))
        say_summary(plan, beo_monotonic_seconds() - began);
    return BEO_EXIT_OK;
}

int beo_run_across(struct beo_cli *cli)
{
    struct plan plan = {.cli = cli};
    int status = run(&plan);
    for (size_t i = 0; i < plan.names.count; i++) {
        struct beo_cli *member = &plan.members[i].cli;
        beo_remote_destroy(member->remote);
        beo_cluster_destroy(member->cluster);
        beo_inventory_destroy(member->inventory);
        beo_places_free(&member->places);
        free(member->given);
        beo_list_free(&plan.sides[i].argv);
    }
    beo_list_free(&plan.names);
    return status;
}
