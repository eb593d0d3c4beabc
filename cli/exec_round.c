/* exec_round.c - one command on every node, from its start to the exit status. */
#include "cli/exec_parts.h"
#include "cli/progress.h"
#include "common/units.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define BACKLOG_LIMIT (1u << 20)
#define SPOOL_BUDGET (32u << 20) /* memory for what all nodes' output is waiting for */
#define MIN_SPOOL (4u << 10)
#define DRAIN_AFTER_INTERRUPT_MS 1000
#define EXIT_BROKEN_PIPE (128 + SIGPIPE)

struct running {
    const struct beo_exec_round *round;
    struct beo_ssh *ssh;
    struct beo_exec_node *nodes;
    size_t started;
    size_t finished;
    bool kept[2]; /* whether a stream waits for the report */
    size_t spool_limit;
    struct beo_exec_writer writer;
    struct beo_exec_input *input;
    bool paused;
    struct beo_names results; /* when gathering: a key for each, and its first node */
    size_t *holders;
    size_t holder_count;
    bool abandoned;
    struct beo_error failure;
    struct beo_progress progress;
    uv_prepare_t turn;
    uv_timer_t drain_limit;
    int open_handles;
};

struct beo_exec_style beo_exec_style_from(const struct beo_cli *cli)
{
    bool all = beo_cli_flag(cli, "gather-all");
    return (struct beo_exec_style){.label = !beo_cli_flag(cli, "no-label"),
                                   .gather = !cli->json && (all || beo_cli_flag(cli, "gather")),
                                   .gather_errors = all,
                                   .by_node = beo_cli_flag(cli, "by-node"),
                                   .json = cli->json,
                                   .quiet = beo_cli_flag(cli, "quiet"),
                                   .max_status = beo_cli_flag(cli, "max-status")};
}

/* Stops every node, because input or output has failed here. */
static void abandon(struct running *running, const char *why)
{
    if (running->abandoned)
        return;
    running->abandoned = true;
    beo_fail(&running->failure, "%s", why);
    for (size_t i = 0; i < running->started; i++)
        beo_ssh_cancel(&running->nodes[i].command);
}

/* ---- Output ---- */

static void keep(struct running *running, struct beo_spool *spool, const char *bytes, size_t length)
{
    struct beo_error err;
    if (length > 0 && beo_spool_add(spool, bytes, length, running->spool_limit, &err) < 0)
        abandon(running, err.text);
}

static void print_line(struct running *running, struct beo_exec_node *node,
                       enum beo_ssh_stream stream, const char *rest, size_t length)
{
    struct beo_exec_writer *writer = &running->writer;
    if (running->round->style.label) {
        beo_exec_writer_add(writer, stream, node->name, strlen(node->name));
        beo_exec_writer_add(writer, stream, ": ", 2);
    }
    if (node->kept[stream].length > 0)
        beo_exec_writer_move(writer, stream, &node->kept[stream]);
    beo_exec_writer_add(writer, stream, rest, length);
}

static void print_lines(struct running *running, struct beo_exec_node *node,
                        enum beo_ssh_stream stream, const char *bytes, size_t length)
{
    const char *end = bytes + length;
    const char *last = memrchr(bytes, '\n', length);
    while (last && bytes <= last) {
        const char *newline = running->round->style.label ? rawmemchr(bytes, '\n') : last;
        print_line(running, node, stream, bytes, (size_t)(newline + 1 - bytes));
        bytes = newline + 1;
    }
    keep(running, &node->kept[stream], bytes, (size_t)(end - bytes));
}

static void on_output(struct beo_ssh_command *command, enum beo_ssh_stream stream,
                      const char *bytes, size_t length)
{
    struct running *running = command->context;
    struct beo_exec_node *node = (struct beo_exec_node *)command;
    if (running->abandoned)
        return;
    /* With nothing to keep apart, and no terminal to protect, the bytes pass as they are. */
    bool bare = !running->round->style.label && running->round->count == 1 &&
                !running->writer.sinks[stream].terminal;
    if (running->kept[stream])
        keep(running, &node->kept[stream], bytes, length);
    else if (bare)
        beo_exec_writer_add(&running->writer, stream, bytes, length);
    else
        print_lines(running, node, stream, bytes, length);
    if (running->writer.backlog > BACKLOG_LIMIT) {
        beo_ssh_pause(command, true);
        running->paused = true;
    }
}

static bool worth_naming(const struct running *running, const struct beo_ssh_command *command)
{
    const struct beo_exec_style *style = &running->round->style;
    if (command->outcome == BEO_SSH_CANCELLED)
        return !running->abandoned;
    return command->outcome != BEO_SSH_OK && !style->json &&
           !(style->quiet && command->outcome == BEO_SSH_FAILED);
}

static bool named_at_once(const struct running *running, const struct beo_ssh_command *command)
{
    return !running->kept[BEO_SSH_STDOUT] && command->outcome != BEO_SSH_CANCELLED;
}

/* ---- The life of a node ---- */

static void on_writable(struct beo_ssh_command *command)
{
    struct running *running = command->context;
    struct beo_exec_node *node = (struct beo_exec_node *)command;
    node->wants_input = true;
    beo_exec_input_serve(running->input, node);
}

static void gather(struct running *running, struct beo_exec_node *node)
{
    char *key = beo_exec_result_key(node);
    size_t position = beo_names_add(&running->results, key);
    free(key);
    if (position == running->holder_count) {
        *BEO_APPEND(running->holders, running->holder_count) = node->same_as;
        return;
    }
    node->same_as = running->holders[position];
    beo_spool_free(&node->kept[BEO_SSH_STDOUT]);
    beo_spool_free(&node->kept[BEO_SSH_STDERR]);
}

static void start_next(struct running *running);

static void on_done(struct beo_ssh_command *command)
{
    struct running *running = command->context;
    const struct beo_exec_round *round = running->round;
    struct beo_exec_node *node = (struct beo_exec_node *)command;
    node->done = true;
    running->finished++;
    beo_buffer_free(&command->errors);
    for (enum beo_ssh_stream stream = BEO_SSH_STDOUT; stream <= BEO_SSH_STDERR; stream++)
        if (!running->kept[stream] && node->kept[stream].length > 0 && !running->abandoned)
            print_line(running, node, stream, "\n", 1);
    if (worth_naming(running, command) && named_at_once(running, command)) {
        char *line = beo_format("beo: %s: %s\n", node->name, command->why);
        beo_exec_writer_add(&running->writer, BEO_SSH_STDERR, line, strlen(line));
        free(line);
    }
    if (round->style.gather)
        gather(running, node);
    if (running->input)
        beo_exec_input_serve(running->input, node);
    if (!round->keep_sessions)
        beo_ssh_close(command->session);
    if (running->started < round->count)
        start_next(running);
}

static void start_next(struct running *running)
{
    const struct beo_exec_round *round = running->round;
    size_t index = running->started++;
    struct beo_ssh_command *command = &running->nodes[index].command;
    *command = round->model;
    command->on_writable = running->input ? on_writable : NULL;
    command->on_output = on_output;
    command->on_done = on_done;
    command->context = running;
    if (round->adapt)
        round->adapt(round->context, index, command);
    beo_ssh_start(round->sessions[index], command);
    if (running->abandoned)
        beo_ssh_cancel(command);
}

/* ---- The loop ---- */

static void give_up_draining(uv_timer_t *timer)
{
    (void)timer;
    _exit(BEO_EXIT_INTERRUPTED); /* exit() would wait for the thread that is stuck writing */
}

static void show_progress(struct running *running)
{
    size_t count = running->round->count;
    if (running->writer.waiting || running->finished == count)
        beo_progress_clear(&running->progress);
    else if (running->kept[BEO_SSH_STDOUT] && running->writer.sinks[BEO_SSH_STDERR].terminal &&
             !running->writer.writing && !running->round->style.quiet)
        beo_progress_update(&running->progress, (double)running->finished / (double)count,
                            "%zu of %zu nodes done", running->finished, count);
}

/* Runs each time before the loop waits. */
static void on_turn(uv_prepare_t *turn)
{
    struct running *running = turn->data;
    struct beo_exec_writer *writer = &running->writer;
    if (beo_exec_input_failure(running->input))
        abandon(running, beo_exec_input_failure(running->input)->text);
    if (writer->failed_stream_error)
        abandon(running, "");
    if (!beo_ssh_asking(running->ssh)) {
        show_progress(running);
        beo_exec_writer_push(writer, turn->loop);
    }
    if (running->paused && writer->backlog == 0) {
        running->paused = false;
        for (size_t i = 0; i < running->started; i++)
            beo_ssh_pause(&running->nodes[i].command, false);
    }
    if (running->finished < running->round->count)
        return;
    if (beo_exec_writer_idle(writer))
        uv_stop(turn->loop);
    else if (beo_ssh_interrupted(running->ssh) && !uv_is_active((void *)&running->drain_limit))
        uv_timer_start(&running->drain_limit, give_up_draining, DRAIN_AFTER_INTERRUPT_MS, 0);
}

static void on_closed(uv_handle_t *handle)
{
    ((struct running *)handle->data)->open_handles--;
}

static void run_loop(struct running *running)
{
    const struct beo_exec_round *round = running->round;
    uv_loop_t *loop = beo_ssh_loop(running->ssh);
    if (round->forward_input)
        running->input = beo_exec_input_create(loop, running->nodes, round->count,
                                               round->count <= round->fanout);
    uv_prepare_init(loop, &running->turn);
    uv_timer_init(loop, &running->drain_limit);
    running->turn.data = running->drain_limit.data = running;
    uv_prepare_start(&running->turn, on_turn);
    beo_ssh_catch_interrupts(running->ssh);
    /* Sessions that are not kept all queue at once, to share one question about host keys. */
    while (running->started < round->count &&
           (!round->keep_sessions || running->started < round->fanout))
        start_next(running);
    uv_run(loop, UV_RUN_DEFAULT);

    beo_ssh_release_interrupts(running->ssh);
    beo_exec_input_destroy(running->input);
    running->input = NULL;
    running->open_handles = 2;
    uv_close((uv_handle_t *)&running->turn, on_closed);
    uv_close((uv_handle_t *)&running->drain_limit, on_closed);
    while (running->open_handles > 0)
        uv_run(loop, UV_RUN_NOWAIT);
}

/* ---- The end ---- */

/* Nodes with the same trouble share a line. */
static void name_remaining_failures(const struct running *running)
{
    struct beo_names causes = {0};
    struct beo_list *nodes = NULL;
    size_t count = 0;
    for (size_t i = 0; i < running->round->count; i++) {
        const struct beo_ssh_command *command = &running->nodes[i].command;
        if (!worth_naming(running, command) || named_at_once(running, command))
            continue;
        size_t position = beo_names_add(&causes, command->why);
        beo_list_add(position < count ? &nodes[position] : BEO_APPEND(nodes, count),
                     running->nodes[i].name);
    }
    for (size_t i = 0; i < count; i++) {
        char *set = beo_nodeset_fold(nodes[i].items, nodes[i].count);
        if (nodes[i].count > 1)
            beo_cli_say(0, "%s (%zu): %s", set, nodes[i].count, causes.items[i]);
        else
            beo_cli_say(0, "%s: %s", set, causes.items[i]);
        free(set);
        beo_list_free(&nodes[i]);
    }
    free(nodes);
    beo_names_free(&causes);
}

static int exit_status(const struct running *running)
{
    int error = running->writer.sinks[BEO_SSH_STDOUT].error;
    if (beo_ssh_interrupted(running->ssh))
        return BEO_EXIT_INTERRUPTED;
    if (error == EPIPE || running->writer.failed_stream_error == EPIPE)
        return EXIT_BROKEN_PIPE;
    if (error)
        return beo_cli_say(BEO_EXIT_FAILED, "write standard output: %s", strerror(error));
    if (running->abandoned)
        return beo_cli_fail(BEO_EXIT_FAILED, &running->failure);
    int largest = 0;
    for (size_t i = 0; i < running->round->count; i++)
        if (running->nodes[i].command.status > largest)
            largest = running->nodes[i].command.status;
    return running->round->style.max_status ? largest : largest > 0;
}

int beo_exec_run(const struct beo_exec_round *round, bool *stop)
{
    const struct beo_exec_style *style = &round->style;
    struct running running = {
        .round = round,
        .ssh = beo_ssh_of(round->sessions[0]),
        .nodes = beo_alloc(round->count, sizeof *running.nodes),
        .kept = {style->json || style->gather || style->by_node,
                 style->json || style->gather_errors},
        .spool_limit = MIN_SPOOL + SPOOL_BUDGET / 2 / (round->count + 8),
    };
    for (size_t i = 0; i < round->count; i++) {
        running.nodes[i].name = beo_ssh_info(round->sessions[i])->name;
        running.nodes[i].same_as = i;
    }
    beo_exec_writer_init(&running.writer);
    run_loop(&running);

    struct beo_exec_sink *out = &running.writer.sinks[BEO_SSH_STDOUT];
    if (style->json && !running.abandoned)
        beo_exec_report_json(out, running.nodes, round->count);
    else if (running.kept[BEO_SSH_STDOUT] && !running.abandoned)
        beo_exec_report_text(out, style, running.nodes, round->count);
    name_remaining_failures(&running);
    int status = exit_status(&running);
    if (stop)
        *stop = running.abandoned || out->error;
    for (size_t i = 0; i < round->count; i++) {
        beo_ssh_command_free(&running.nodes[i].command);
        beo_spool_free(&running.nodes[i].kept[BEO_SSH_STDOUT]);
        beo_spool_free(&running.nodes[i].kept[BEO_SSH_STDERR]);
    }
    free(running.nodes);
    free(running.holders);
    beo_names_free(&running.results);
    return status;
}
