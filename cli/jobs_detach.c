/* jobs_detach.c - `beo exec --detach`. */
#include "cli/jobs.h"
#include "common/file.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define INPUT_LIMIT (16u << 20)
#define INPUT_PATIENCE_MS 200

/* The job gets all of its input before it starts. A pipe that a script has merely left open must
 * not hold that up, so only one that has begun to flow is read. */
static int read_input(struct beo_buffer *input, struct beo_error *err)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) < 0 || S_ISCHR(status.st_mode))
        return 0;
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, INPUT_PATIENCE_MS) == 0)
        return beo_cli_say(0, "standard input is idle, so the job gets none");
    if (beo_file_read_fd(STDIN_FILENO, INPUT_LIMIT, input) == 0)
        return 0;
    return errno == EFBIG ? beo_fail(err,
                                     "a detached job takes at most %u MB of standard input; "
                                     "send the data with beo copy",
                                     INPUT_LIMIT >> 20)
                          : beo_fail_errno(err, "read standard input");
}

static int report(const struct beo_cli *cli, const struct beo_job *job)
{
    int status = BEO_EXIT_OK;
    for (size_t i = 0; i < job->part_count; i++)
        if (!job->parts[i].started || job->parts[i].state == BEO_JOB_UNKNOWN)
            status =
                beo_cli_say(BEO_EXIT_FAILED, "%s: %s",
                            job->parts[i].node ? job->parts[i].node : "head", job->parts[i].why);
    if (cli->json)
        beo_cli_print_json(beo_job_report(job));
    else
        printf("%" PRId64 "\n", job->id);
    fflush(stdout);
    if (!cli->json && isatty(STDOUT_FILENO))
        fprintf(stderr, "Follow it with: beo jobs output -f %" PRId64 "\n", job->id);
    return status;
}

int beo_jobs_submit(const struct beo_cli *cli, struct beo_job_request *request, bool forward_input)
{
    struct beo_error err;
    struct beo_buffer input = {0};
    if (forward_input && read_input(&input, &err) < 0) {
        beo_buffer_free(&input);
        return beo_cli_fail(BEO_EXIT_USAGE, &err);
    }
    request->state = cli->places.own_state;
    request->input = input.data;
    request->input_length = input.length;
    request->ssh_config = beo_cli_value(cli, "ssh-config");
    beo_cli_values(cli, "identity", &request->identities);
    struct beo_job *job = beo_job_start(request, &err);
    int status = job ? report(cli, job) : beo_cli_fail(BEO_EXIT_FAILED, &err);
    beo_job_destroy(job);
    beo_list_free(&request->identities);
    beo_buffer_free(&input);
    return status;
}

int beo_jobs_detach(const struct beo_cli *cli, const struct beo_exec_round *round)
{
    struct beo_list lines = {0};
    for (size_t i = 0; i < round->count; i++) {
        struct beo_ssh_command command = round->model;
        if (round->adapt)
            round->adapt(round->context, i, &command);
        beo_list_add(&lines, command.line);
    }
    struct beo_job_request request = {.title = round->model.line,
                                      .sessions = round->sessions,
                                      .session_count = round->count,
                                      .lines = (const char *const *)lines.items,
                                      .sudo = round->model.sudo,
                                      .deadline_s = round->model.deadline_s};
    int status = beo_jobs_submit(cli, &request, round->forward_input);
    beo_list_free(&lines);
    return beo_ssh_interrupted(beo_ssh_of(round->sessions[0])) ? BEO_EXIT_INTERRUPTED : status;
}
