/* blocking.c - the calls that run the loop until their work is done. */
#include "provision/ssh/run.h"

/* libuv steps idle handles and then waits for events, all in one turn. If that step ended the
 * work, other handles on the loop could keep it waiting, so it is told to stop. */
struct batch {
    uv_loop_t *loop;
    size_t left;
};

static void count_down(struct batch *batch)
{
    if (--batch->left == 0)
        uv_stop(batch->loop);
}

static void wait_for(struct beo_ssh *ssh, const struct batch *batch)
{
    beo_ssh_catch_interrupts(ssh);
    while (batch->left > 0)
        uv_run(ssh->loop, UV_RUN_DEFAULT);
    beo_ssh_release_interrupts(ssh);
}

static void on_finished(struct beo_ssh_session *session, void *batch)
{
    (void)session;
    count_down(batch);
}

size_t beo_ssh_open_all(struct beo_ssh_session *const *sessions, size_t count)
{
    if (count == 0)
        return 0;
    struct batch batch = {sessions[0]->ssh->loop, 0};
    for (size_t i = 0; i < count; i++) {
        batch.left += sessions[i]->open_context != &batch; /* it may be listed twice */
        beo_ssh_open(sessions[i], on_finished, &batch);
    }
    wait_for(sessions[0]->ssh, &batch);
    size_t failed = 0;
    for (size_t i = 0; i < count; i++) {
        sessions[i]->open_context = NULL;
        failed += sessions[i]->info.state != BEO_SSH_OK;
    }
    return failed;
}

size_t beo_ssh_run_each(struct beo_ssh_session *const *sessions, size_t count,
                        struct beo_ssh_command *commands)
{
    if (count == 0)
        return 0;
    struct batch batch = {sessions[0]->ssh->loop, count};
    for (size_t i = 0; i < count; i++) {
        beo_ssh_start(sessions[i], &commands[i]);
        commands[i].run->on_finished = on_finished;
        commands[i].run->finished_context = &batch;
    }
    wait_for(sessions[0]->ssh, &batch);
    size_t failed = 0;
    for (size_t i = 0; i < count; i++)
        failed += commands[i].outcome != BEO_SSH_OK;
    return failed;
}

struct beo_ssh_command *beo_ssh_run_all(struct beo_ssh_session *const *sessions, size_t count,
                                        const struct beo_ssh_command *model)
{
    struct beo_ssh_command *commands = beo_alloc(count + 1, sizeof *commands);
    for (size_t i = 0; i < count; i++)
        commands[i] = *model;
    beo_ssh_run_each(sessions, count, commands);
    return commands;
}

void beo_ssh_free_all(struct beo_ssh_command *commands, size_t count)
{
    for (size_t i = 0; commands && i < count; i++)
        beo_ssh_command_free(&commands[i]);
    free(commands);
}
