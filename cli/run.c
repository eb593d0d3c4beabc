#include "provision/run/run.h"
#include "cli/across.h"
#include "cli/offers.h"
#include "cli/progress.h"
#include "cli/run_detach.h"
#include "cli/run_input.h"
#include "cli/usage_line.h"
#include "cli/wish.h"
#include "common/nodeset.h"
#include "common/text.h"
#include "common/units.h"

#include <string.h>

#define DEFAULT_STAGE "/var/tmp"
#define DEFAULT_PATIENCE_S 15

static const struct beo_option options[] = {
    BEO_WISH_OPTIONS,
    {"input", 0, "PATH", "send this file or folder with the program; may be repeated"},
    {"output", 'o', "PATH", "bring this back afterwards; may be repeated, and hold wildcards"},
    {"mpi", 0, "NAME", "the stack to use; default: the program's, else the one in use"},
    {"compile-flags", 0, "FLAGS", "for the compiler, after the source file"},
    {"mpirun-flags", 0, "FLAGS", "for mpirun"},
    {"timeout", 0, "TIME", "stop the job after this long"},
    {"patience", 0, "TIME", "stop it when a node has been silent this long (15s)"},
    {"stage", 0, "DIR", "where on the nodes the job's files go (" DEFAULT_STAGE ")"},
    BEO_ACROSS_OPTIONS,
    {"detach", 0, NULL, "make it a job for beo jobs, and print its id"},
    {"quiet", 'q', NULL, "leave out the last line, of time and use"},
    {0},
};

struct job {
    struct beo_cli *cli;
    struct beo_wish wish;
    struct beo_request request;
    struct beo_offers offers;
    struct beo_placement placement;
    struct beo_ssh_session **sessions; /* for the placement's hosts */
    struct beo_progress progress;
    struct beo_run_input input;
    struct beo_mpirun *run;
};

/* Reads "-n N" at the start of a later program. */
static int read_ranks(char *const **words, int64_t *ranks, struct beo_error *err)
{
    const char *flag = **words ? *(*words)++ : "";
    const char *value = NULL;
    if (strcmp(flag, "-n") == 0 || strcmp(flag, "-np") == 0 || strcmp(flag, "--ranks") == 0)
        value = **words ? *(*words)++ : "";
    else if (beo_text_starts(flag, "--ranks="))
        value = strchr(flag, '=') + 1;
    else if (beo_text_starts(flag, "-n"))
        value = flag + 2;
    if (!value)
        return beo_fail(err, "each program needs its own -n: -n 1 ./a : -n 7 ./b");
    if (beo_parse_integer(value, 1, BEO_MAX_RANKS, ranks, err) < 0)
        return beo_fail_within(err, "-n");
    return 0;
}

static int read_programs(struct job *job, struct beo_error *err)
{
    struct beo_request *request = &job->request;
    char *const *words = job->cli->args;
    for (int64_t ranks = job->wish.ranks;;) {
        if (!*words || strcmp(*words, ":") == 0)
            return beo_fail(err, "no program to run");
        if (**words == '-')
            return beo_fail(err, "%s: only -n may follow ':'; other flags go first", *words);
        struct beo_program *program = BEO_APPEND(request->programs, request->program_count);
        *program = (struct beo_program){.name = *words++, .ranks = ranks};
        while (*words && strcmp(*words, ":") != 0)
            beo_list_add(&program->args, *words++);
        if (!*words++)
            return 0;
        if (!ranks)
            return beo_fail(err, "each program needs its own -n: -n 1 ./a : -n 7 ./b");
        if (read_ranks(&words, &ranks, err) < 0)
            return -1;
        job->wish.ranks += ranks;
    }
}

static void read_flag_words(const struct beo_cli *cli, const char *name, struct beo_list *words)
{
    struct beo_list values = {0};
    beo_cli_values(cli, name, &values);
    for (size_t i = 0; i < values.count; i++)
        beo_list_split(words, values.items[i], " \t\n");
    beo_list_free(&values);
}

static int read_request(struct job *job, struct beo_error *err)
{
    const struct beo_cli *cli = job->cli;
    struct beo_request *request = &job->request;
    beo_cli_values(cli, "input", &request->inputs);
    beo_cli_values(cli, "output", &request->outputs);
    read_flag_words(cli, "compile-flags", &request->compile_flags);
    read_flag_words(cli, "mpirun-flags", &request->launcher_flags);
    request->stack = beo_cli_value(cli, "mpi");
    request->stage = beo_cli_flag(cli, "stage") ? beo_cli_value(cli, "stage") : DEFAULT_STAGE;
    request->patience_s = DEFAULT_PATIENCE_S;
    if (beo_wish_read(cli, &job->wish, err) < 0 || read_programs(job, err) < 0 ||
        beo_wish_check_ranks(&job->wish, err) < 0 ||
        beo_cli_duration(cli, "timeout", &request->timeout_s, err) < 0 ||
        beo_cli_duration(cli, "patience", &request->patience_s, err) < 0)
        return -1;
    if (request->patience_s < 2)
        return beo_fail(err, "--patience must be at least 2s, since nodes are asked each second");
    if (*request->stage != '/')
        return beo_fail(err, "--stage needs an absolute path");
    return 0;
}

static void on_note(void *context, const char *text)
{
    struct job *job = context;
    beo_progress_clear(&job->progress);
    beo_cli_say(0, "%s", text);
}

static void on_progress(void *context, const char *work, double fraction)
{
    struct job *job = context;
    if (fraction < 0)
        beo_progress_clear(&job->progress);
    else
        beo_progress_update(&job->progress, fraction, "%s", work);
}

static void on_unfit(void *context, const char *node, const char *why)
{
    struct job *job = context;
    beo_offers_withdraw(&job->offers, node, why);
}

static void on_input_wanted(void *context, struct beo_ssh_command *command)
{
    struct job *job = context;
    beo_run_input_feed(&job->input, command);
}

static int find_cluster(struct job *job, struct beo_error *err)
{
    const struct beo_cli *cli = job->cli;
    struct beo_request *request = &job->request;
    if (beo_offers_load(&job->offers, job->cli, err) < 0)
        return -1;
    if (!cli->inventory->node_count || !cli->inventory->users.count)
        return beo_fail(err, "the cluster is not set up yet; run beo bootstrap");
    if (!job->offers.job_user)
        return beo_fail(err, "%s may not run jobs; add the name to users in %s, then bootstrap",
                        cli->places.caller, cli->places.config);
    request->inventory = cli->inventory;
    request->user = job->offers.job_user;
    const char *launch_host = cli->inventory->launch_host;
    if (launch_host && !(request->launch_host = beo_offers_session(&job->offers, launch_host, err)))
        return -1;
    return 0;
}

/* Chooses the nodes, and starts to log in to them. */
static int place(struct job *job)
{
    struct beo_error err;
    const struct beo_names *nodes = &job->placement.file.names;
    beo_placement_free(&job->placement);
    if (beo_place(&job->offers.site, &job->wish, &job->placement, &err) < 0) {
        beo_say_left_out(&job->placement);
        return beo_cli_fail(BEO_EXIT_FAILED, &err);
    }
    job->sessions = beo_resize(job->sessions, nodes->count, sizeof *job->sessions);
    for (size_t i = 0; i < nodes->count; i++) {
        if (!(job->sessions[i] = beo_offers_session(&job->offers, nodes->items[i], &err)))
            return beo_cli_fail(BEO_EXIT_USAGE, &err);
        beo_ssh_open(job->sessions[i], NULL, NULL);
    }
    return BEO_EXIT_OK;
}

static int give_up(const struct job *job, int status, const struct beo_error *err)
{
    if (beo_mpirun_interrupted(job->run))
        return beo_cli_say(BEO_EXIT_INTERRUPTED, "interrupted");
    return beo_cli_fail(status, err);
}

/* A node may have died since the monitor last heard from it; the job then goes to others. */
static int get_ready(struct job *job)
{
    struct beo_error err;
    int status = BEO_EXIT_OK;
    while (beo_mpirun_claim(job->run, &job->placement, job->sessions) > 0) {
        if (beo_mpirun_interrupted(job->run))
            return give_up(job, BEO_EXIT_FAILED, &err);
        if ((status = place(job)) != BEO_EXIT_OK)
            return status;
    }
    beo_say_left_out(&job->placement);
    beo_say_hops(&job->wish, &job->placement);
    if (job->placement.crowded)
        beo_cli_say(0, "there are too few cores for %zu ranks, so ranks will share them",
                    job->placement.ranks);
    return beo_mpirun_send(job->run, &err) < 0 ? give_up(job, BEO_EXIT_FAILED, &err) : BEO_EXIT_OK;
}

static int launch(struct job *job)
{
    struct beo_error err;
    double started = beo_monotonic_seconds();
    int launched = beo_mpirun_launch(job->run, &err);
    double seconds = beo_monotonic_seconds() - started;
    int status = launched < 0 ? give_up(job, BEO_EXIT_FAILED, &err) : launched;
    beo_mpirun_release(job->run);
    if (!beo_mpirun_interrupted(job->run) && beo_mpirun_collect(job->run, &err) < 0)
        status = give_up(job, status ? status : BEO_EXIT_FAILED, &err);
    beo_mpirun_advise(job->run, launched > 0);
    if (!beo_cli_flag(job->cli, "quiet"))
        beo_say_usage(job->cli, &job->placement, seconds, status);
    return status;
}

/* The job prepares itself again. Doing so here first shows a mistake now, and not in its log. */
static int detach(struct job *job)
{
    struct beo_names nodes = {0};
    beo_say_left_out(&job->placement);
    beo_names_extend(&nodes, &job->offers.names);
    beo_names_intersect(&nodes, &job->placement.file.names);
    int status = beo_run_detach(job->cli, &nodes);
    beo_names_free(&nodes);
    return status;
}

static int run_job(struct job *job)
{
    struct beo_error err;
    if (read_request(job, &err) < 0)
        return beo_cli_usage(job->cli, "%s", err.text);
    if (find_cluster(job, &err) < 0)
        return beo_cli_fail(BEO_EXIT_USAGE, &err);
    int status = beo_offers_update(&job->offers, &job->wish);
    if (status != BEO_EXIT_OK)
        return status;
    job->run = beo_mpirun_create(uv_default_loop(), &job->request);
    if ((status = place(job)) != BEO_EXIT_OK)
        return status;
    if (beo_mpirun_prepare(job->run, &err) < 0)
        return give_up(job, BEO_EXIT_USAGE, &err);
    const struct beo_dialect *dialect = beo_dialect_find(beo_mpirun_stack(job->run)->kind, &err);
    if (!dialect)
        return beo_cli_fail(BEO_EXIT_USAGE, &err);
    job->wish.grid.max_visits = dialect->max_visits;
    if (dialect->max_visits && job->placement.file.order && (status = place(job)) != BEO_EXIT_OK)
        return status;
    if (beo_cli_flag(job->cli, "detach"))
        return detach(job);
    status = get_ready(job);
    return status == BEO_EXIT_OK ? launch(job) : status;
}

static int run(struct beo_cli *cli)
{
    if (beo_cli_flag(cli, "across"))
        return beo_run_across(cli);
    struct job job = {.cli = cli, .wish.oversubscribe = true};
    job.request = (struct beo_request){.wish = &job.wish,
                                       .on_note = on_note,
                                       .on_progress = on_progress,
                                       .on_unfit = on_unfit,
                                       .on_input_wanted = on_input_wanted,
                                       .context = &job};
    int status = run_job(&job);
    beo_mpirun_destroy(job.run);
    beo_offers_free(&job.offers);
    beo_placement_free(&job.placement);
    for (size_t i = 0; i < job.request.program_count; i++)
        beo_list_free(&job.request.programs[i].args);
    beo_list_free(&job.request.inputs);
    beo_list_free(&job.request.outputs);
    beo_list_free(&job.request.compile_flags);
    beo_list_free(&job.request.launcher_flags);
    free(job.request.programs);
    free(job.sessions);
    return status;
}

const struct beo_command beo_command_run = {
    .name = "run",
    .usage = "[-n N] PROGRAM [ARG...] [: -n N PROGRAM [ARG...]]...",
    .summary = "Choose nodes, copy an MPI program there and launch it",
    .example = "beo run -n 8 examples/pi.c\n"
               "beo run -n 64 --input mesh.dat --output 'result.*' ./solver mesh.dat\n"
               "beo run -n 1 ./master : -n 7 ./worker",
    .options = options,
    .stops_at_first_arg = true,
    .run = run,
};
