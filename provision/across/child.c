#include "provision/across/child.h"

#include "common/file.h"
#include "common/text.h"
#include "common/units.h"
#include "provision/ssh/question.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define OWN_PREFIX "beo: "

/* On a thread, since a reader that pauses must not stall the loop that carries the job's data. */
static void *label_errors(void *context)
{
    const struct beo_child *child = context;
    struct beo_buffer labelled = {0};
    char bytes[16384];
    bool starts_line = true;
    for (ssize_t got; (got = read(child->errors, bytes, sizeof bytes - 1)) > 0;) {
        bytes[got] = '\0';
        for (const char *at = bytes; at < bytes + got; starts_line = *at++ == '\n') {
            if (starts_line && beo_text_starts(at, OWN_PREFIX)) {
                beo_buffer_printf(&labelled, OWN_PREFIX "%s:", child->name);
                at += strlen(OWN_PREFIX) - 1;
            }
            beo_buffer_add(&labelled, at, 1);
        }
        beo_file_write_fd(STDERR_FILENO, labelled.data, labelled.length);
        beo_buffer_set_length(&labelled, 0);
    }
    beo_buffer_free(&labelled);
    return NULL;
}

static void on_closed(uv_handle_t *process)
{
    ((struct beo_child *)process->data)->running = false;
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal)
{
    struct beo_child *child = process->data;
    child->status = signal ? 128 + signal : (int)status;
    child->ended_at = beo_monotonic_seconds();
    uv_close((uv_handle_t *)process, on_closed);
}

int beo_child_start(struct beo_child *child, uv_loop_t *loop, const struct beo_side *side,
                    const struct beo_ticket *ticket, int terminal_lock, struct beo_error *err)
{
    int errors[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, errors) < 0)
        return beo_fail_errno(err, "start the job for %s", side->name);
    char text[BEO_TICKET_SIZE];
    struct beo_list variables = {0};
    beo_ticket_text(ticket, text);
    beo_list_addf(&variables, BEO_TICKET_VARIABLE "=%s", text);
    beo_list_add(&variables, BEO_TERMINAL_LOCK_VARIABLE "=3");
    for (char **variable = environ; *variable; variable++)
        if (!beo_text_starts(*variable, BEO_TICKET_VARIABLE "="))
            beo_list_add(&variables, *variable);
    /* What is typed on a terminal may be the password of another cluster. */
    bool reads = ticket->cluster == 0 && !isatty(STDIN_FILENO);
    uv_stdio_container_t streams[] = {
        {reads ? UV_INHERIT_FD : UV_IGNORE, {.fd = STDIN_FILENO}},
        {UV_INHERIT_FD, {.fd = STDOUT_FILENO}},
        {UV_INHERIT_FD, {.fd = errors[1]}},
        {UV_INHERIT_FD, {.fd = terminal_lock}},
    };
    uv_process_options_t options = {.exit_cb = on_process_exit,
                                    .file = side->argv.items[0],
                                    .args = side->argv.items,
                                    .env = variables.items,
                                    .stdio_count = BEO_COUNT(streams),
                                    .stdio = streams};
    *child =
        (struct beo_child){side->name, .process.data = child, .errors = errors[0], .running = true};
    int code = uv_spawn(loop, &child->process, &options);
    close(errors[1]);
    beo_list_free(&variables);
    child->labeller = beo_bridge_thread(label_errors, child);
    if (code == 0)
        return 0;
    uv_close((uv_handle_t *)&child->process, on_closed);
    return beo_fail(err, "start %s: %s", options.file, uv_strerror(code));
}

void beo_child_signal(struct beo_child *child, int number)
{
    if (child->running && !uv_is_closing((uv_handle_t *)&child->process))
        uv_process_kill(&child->process, number);
}

void beo_child_finish(struct beo_child *child)
{
    if (!child->name)
        return;
    shutdown(child->errors, SHUT_RD); /* something that it started may still hold the other end */
    pthread_join(child->labeller, NULL);
    close(child->errors);
}
