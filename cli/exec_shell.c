/* exec_shell.c - `beo exec` with no command: one command a line, over sessions that stay open. */
#include "cli/exec_parts.h"
#include "common/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define LINE_LIMIT (1u << 20)

struct shell {
    struct beo_exec_round *round;
    struct beo_ssh_session **sessions;
    struct beo_ssh *ssh;
    struct beo_exec_stdin *watcher;
    struct beo_buffer typed;
    bool ended;
    bool interactive;
    int worst;
};

static void note_status(struct shell *shell, int status)
{
    shell->worst = status > shell->worst ? status : shell->worst;
}

static void on_ready(void *context)
{
    struct shell *shell = context;
    ssize_t got = read(STDIN_FILENO, beo_buffer_reserve(&shell->typed, 4096), 4096);
    if (got > 0)
        beo_buffer_set_length(&shell->typed, shell->typed.length + (size_t)got);
    shell->ended = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    if (shell->ended && got < 0) {
        note_status(shell, beo_cli_say(BEO_EXIT_FAILED, "read commands: %s", strerror(errno)));
        beo_buffer_free(&shell->typed);
    }
}

/* Waits in the loop, which keeps the sessions alive. NULL at the end; the caller frees a line. */
static char *next_line(struct shell *shell)
{
    struct beo_buffer *typed = &shell->typed;
    size_t length;
    beo_exec_stdin_watch(shell->watcher, true);
    while ((length = strcspn(beo_buffer_text(typed), "\r\n")) == typed->length && !shell->ended &&
           length <= LINE_LIMIT)
        uv_run(beo_ssh_loop(shell->ssh), UV_RUN_ONCE);
    beo_exec_stdin_watch(shell->watcher, false);
    if (length > LINE_LIMIT || (length < typed->length && !typed->data[length])) {
        note_status(shell, beo_cli_say(BEO_EXIT_USAGE,
                                       "standard input is not a command a line, in UTF-8; to send "
                                       "it to a command, name the command"));
        return NULL;
    }
    if (typed->length == 0)
        return NULL;
    size_t mark = beo_text_starts(typed->data, "\xef\xbb\xbf") ? 3 : 0;
    char *line = beo_strndup(typed->data + mark, length - mark);
    beo_buffer_consume(typed, length + (length < typed->length));
    return line;
}

/* Logs in where need be, and leaves out for good the nodes where that fails. */
static bool connect_all(struct shell *shell)
{
    struct beo_exec_round *round = shell->round;
    beo_ssh_open_all(shell->sessions, round->count);
    if (beo_ssh_interrupted(shell->ssh)) {
        shell->worst = BEO_EXIT_INTERRUPTED;
        return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < round->count; i++) {
        const struct beo_ssh_info *info = beo_ssh_info(shell->sessions[i]);
        if (info->state == BEO_SSH_OK)
            shell->sessions[kept++] = shell->sessions[i];
        else
            note_status(shell, beo_cli_say(round->style.max_status ? 255 : BEO_EXIT_FAILED,
                                           "%s: %s", info->name, info->why));
    }
    round->count = kept;
    return kept > 0;
}

static void introduce(const struct shell *shell)
{
    struct beo_list names = {0};
    for (size_t i = 0; i < shell->round->count; i++)
        beo_list_add(&names, beo_ssh_info(shell->sessions[i])->name);
    char *set = beo_nodeset_fold(names.items, names.count);
    fprintf(stderr, "Each line runs on %s. Ctrl-C stops a command; Ctrl-D or \"exit\" leaves.\n",
            set);
    free(set);
    beo_list_free(&names);
}

/* Returns whether to go on. */
static bool run_line(struct shell *shell, const char *line)
{
    if (strcmp(line, "exit") == 0 || strcmp(line, "quit") == 0)
        return false;
    if (!*line || *line == '#')
        return true;
    if (!connect_all(shell))
        return false;
    bool stop = false;
    shell->round->model.line = line;
    int status = beo_exec_run(shell->round, &stop);
    if (beo_ssh_interrupted(shell->ssh) && !(shell->interactive && beo_ssh_resume(shell->ssh)))
        stop = true;
    if (stop)
        shell->worst = status;
    else if (!shell->interactive)
        note_status(shell, status);
    return !stop;
}

int beo_exec_shell(struct beo_exec_round *round)
{
    struct shell shell = {.round = round,
                          .sessions = beo_alloc(round->count, sizeof *shell.sessions),
                          .ssh = beo_ssh_of(round->sessions[0]),
                          .interactive = isatty(STDIN_FILENO)};
    memcpy(shell.sessions, round->sessions, round->count * sizeof *shell.sessions);
    round->sessions = shell.sessions;
    shell.watcher = beo_exec_stdin_create(beo_ssh_loop(shell.ssh), on_ready, &shell);
    bool more = connect_all(&shell);
    if (more && shell.interactive)
        introduce(&shell);
    while (more) {
        if (shell.interactive)
            fputs("beo> ", stderr);
        char *line = next_line(&shell);
        if (!line && shell.interactive)
            fputs("\n", stderr);
        more = line && run_line(&shell, beo_text_trim(line));
        free(line);
    }
    beo_exec_stdin_destroy(shell.watcher);
    beo_buffer_free(&shell.typed);
    free(shell.sessions);
    return shell.worst;
}
