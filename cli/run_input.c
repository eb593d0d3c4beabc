#include "cli/run_input.h"

#include "cli/exec_parts.h"

#include <errno.h>
#include <unistd.h>

static void on_ready(void *context)
{
    struct beo_run_input *input = context;
    char bytes[BEO_EXEC_CHUNK];
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    beo_exec_stdin_watch(input->watcher, false);
    if (got > 0)
        beo_ssh_write(input->command, bytes, (size_t)got);
    else
        beo_ssh_end_input(input->command);
}

void beo_run_input_feed(struct beo_run_input *input, struct beo_ssh_command *command)
{
    input->command = command;
    if (command && !input->watcher)
        input->watcher = beo_exec_stdin_create(uv_default_loop(), on_ready, input);
    if (command) {
        beo_exec_stdin_watch(input->watcher, true);
    } else if (input->watcher) {
        beo_exec_stdin_destroy(input->watcher);
        input->watcher = NULL;
    }
}
