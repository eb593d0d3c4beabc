/* exec_input.c - standard input, sent whole to every node.
 * A file is read where it lies. A pipe is read at the pace of the slowest node, like tee; but if
 * some nodes start only when others have finished, all of it is kept for them in a spool. */
#include "cli/exec_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MEMORY_LIMIT (8u << 20)
#define READ_SIZE (256u << 10)

/* ---- Watching ---- */

struct beo_exec_stdin {
    union {
        uv_handle_t any;
        uv_poll_t poll;
        uv_idle_t idle; /* for files and devices, which cannot be polled and never block */
    } handle;
    bool wanted;
    void (*on_ready)(void *context);
    void *context;
};

static void on_idle(uv_idle_t *idle)
{
    struct beo_exec_stdin *watcher = idle->data;
    watcher->on_ready(watcher->context);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct beo_exec_stdin *watcher = poll->data;
    watcher->wanted = status == 0;
    watcher->on_ready(watcher->context);
}

struct beo_exec_stdin *beo_exec_stdin_create(uv_loop_t *loop, void (*on_ready)(void *context),
                                             void *context)
{
    struct beo_exec_stdin *watcher = beo_alloc(1, sizeof *watcher);
    int flags = fcntl(STDIN_FILENO, F_GETFL);
    if (uv_poll_init(loop, &watcher->handle.poll, STDIN_FILENO) == 0)
        fcntl(STDIN_FILENO, F_SETFL, flags); /* others share it, and expect it to block */
    else
        uv_idle_init(loop, &watcher->handle.idle);
    watcher->handle.any.data = watcher;
    watcher->on_ready = on_ready;
    watcher->context = context;
    return watcher;
}

void beo_exec_stdin_watch(struct beo_exec_stdin *watcher, bool wanted)
{
    if (wanted == watcher->wanted)
        return;
    watcher->wanted = wanted;
    if (watcher->handle.any.type == UV_POLL)
        uv_poll_start(&watcher->handle.poll, wanted ? UV_READABLE : 0, on_poll);
    else if (wanted)
        uv_idle_start(&watcher->handle.idle, on_idle);
    else
        uv_idle_stop(&watcher->handle.idle);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void beo_exec_stdin_destroy(struct beo_exec_stdin *watcher)
{
    uv_close(&watcher->handle.any, on_closed);
}

/* ---- Sending ---- */

struct beo_exec_input {
    struct beo_exec_node *nodes;
    size_t count;
    bool all_at_once;
    struct beo_exec_stdin *watcher; /* NULL for a file */
    off_t file_start;
    struct beo_spool spool;
    uint64_t dropped; /* bytes that every node has had, and that the spool no longer holds */
    bool ended;
    bool failed;
    struct beo_error failure;
};

static bool make_room(struct beo_exec_input *input)
{
    struct beo_spool *spool = &input->spool;
    if (!input->all_at_once || spool->length < MEMORY_LIMIT)
        return true;
    uint64_t slowest = input->dropped + spool->length;
    for (size_t i = 0; i < input->count; i++)
        if (!input->nodes[i].done && input->nodes[i].input_offset < slowest)
            slowest = input->nodes[i].input_offset;
    if (slowest - input->dropped < MEMORY_LIMIT / 2)
        return false;
    beo_buffer_consume(&spool->memory, (size_t)(slowest - input->dropped));
    spool->length = spool->memory.length;
    input->dropped = slowest;
    return true;
}

static void feed(struct beo_exec_input *input, struct beo_exec_node *node)
{
    if (!node->wants_input || node->done || input->failed)
        return;
    char bytes[BEO_EXEC_CHUNK];
    ssize_t got = input->watcher
                      ? beo_spool_read(&input->spool, node->input_offset - input->dropped, bytes,
                                       sizeof bytes)
                      : pread(STDIN_FILENO, bytes, sizeof bytes,
                              input->file_start + (off_t)node->input_offset);
    if (got < 0) {
        input->failed = beo_fail_errno(&input->failure, "read standard input") < 0;
    } else if (got > 0) {
        beo_ssh_write(&node->command, bytes, (size_t)got);
        node->input_offset += (uint64_t)got;
    } else if (input->ended) {
        beo_ssh_end_input(&node->command);
    }
    node->wants_input = got == 0 && !input->ended;
}

static void on_ready(void *context)
{
    struct beo_exec_input *input = context;
    static char bytes[READ_SIZE];
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got > 0)
        input->failed =
            beo_spool_add(&input->spool, bytes, (size_t)got,
                          input->all_at_once ? SIZE_MAX : MEMORY_LIMIT, &input->failure) < 0;
    else if (got == 0 || errno == EBADF) /* nohup leaves it open only for writing */
        input->ended = true;
    else
        input->failed = beo_fail_errno(&input->failure, "read standard input") < 0;
    beo_exec_stdin_watch(input->watcher, false);
    for (size_t i = 0; i < input->count; i++)
        feed(input, &input->nodes[i]);
}

void beo_exec_input_serve(struct beo_exec_input *input, struct beo_exec_node *node)
{
    feed(input, node);
    /* A full spool means that the fastest node waits, and that this one may have made room. */
    bool needed = (node->wants_input && !node->done) ||
                  (input->all_at_once && input->spool.length >= MEMORY_LIMIT);
    if (needed && !input->ended && !input->failed && make_room(input))
        beo_exec_stdin_watch(input->watcher, true);
}

struct beo_exec_input *beo_exec_input_create(uv_loop_t *loop, struct beo_exec_node *nodes,
                                             size_t count, bool all_at_once)
{
    struct beo_exec_input *input = beo_alloc(1, sizeof *input);
    input->nodes = nodes;
    input->count = count;
    input->all_at_once = all_at_once;
    struct stat status;
    if (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) && status.st_blocks > 0) {
        input->file_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
        input->ended = true;
    } else {
        input->watcher = beo_exec_stdin_create(loop, on_ready, input);
    }
    return input;
}

const struct beo_error *beo_exec_input_failure(const struct beo_exec_input *input)
{
    return input && input->failed ? &input->failure : NULL;
}

void beo_exec_input_destroy(struct beo_exec_input *input)
{
    if (!input)
        return;
    if (input->watcher)
        beo_exec_stdin_destroy(input->watcher);
    beo_spool_free(&input->spool);
    free(input);
}
