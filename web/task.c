#include "web/task.h"

#include "common/text.h"

#include <string.h>

#define ANSWER_LIMIT_MB 64
#define COMPLAINT_LIMIT 16384
#define BLOCK_BYTES 65536
#define RUNNING (-1)
#define BAD_USAGE 2

static void on_client_gone(uv_poll_t *client, int status, int events)
{
    (void)status, (void)events;
    ((struct beo_web_task *)client->data)->abandoned = true;
    uv_poll_stop(client);
}

struct beo_web_task *beo_web_task_create(struct beo_web_request *request)
{
    struct beo_web_task *task = beo_alloc(1, sizeof *task);
    int fd =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    int failure = uv_loop_init(&task->loop);
    if (!failure && (failure = uv_poll_init(&task->loop, &task->client, fd)))
        uv_loop_close(&task->loop);
    if (failure) {
        free(task);
        beo_web_fail(request, MHD_HTTP_SERVICE_UNAVAILABLE, "%s", uv_strerror(failure));
        return NULL;
    }
    task->client.data = task;
    uv_poll_start(&task->client, UV_DISCONNECT, on_client_gone);
    uv_unref((uv_handle_t *)&task->client);
    return task;
}

void beo_web_task_destroy(struct beo_web_task *task)
{
    uv_close((uv_handle_t *)&task->client, NULL);
    for (size_t i = 0; i < task->call_count; i++) {
        task->calls[i]->process.on_output = task->calls[i]->process.on_exit = NULL;
        beo_process_cancel(&task->calls[i]->process);
        uv_close((uv_handle_t *)&task->calls[i]->timer, NULL);
    }
    uv_run(&task->loop, UV_RUN_DEFAULT);
    uv_loop_close(&task->loop);
    for (size_t i = 0; i < task->call_count; i++) {
        struct beo_web_call *call = task->calls[i];
        beo_process_free(&call->process);
        beo_buffer_free(&call->answer);
        beo_list_free(&call->argv);
        free(call->context);
        free(call);
    }
    free(task->calls);
    beo_buffer_free(&task->pending);
    free(task);
}

/* ---- Streams ---- */

/* What a program has left in its pipes is dropped if it waits there long after the exit. */
static bool has_remains(const struct beo_web_task *task)
{
    for (size_t i = 0; i < task->call_count; i++)
        if (task->calls[i]->process.child && task->calls[i]->process.status != RUNNING)
            return true;
    return false;
}

static ssize_t read_stream(void *context, uint64_t position, char *block, size_t room)
{
    (void)position;
    struct beo_web_task *task = context;
    if (task->sent == task->pending.length) {
        beo_buffer_set_length(&task->pending, task->sent = 0);
        while (!task->abandoned && (!task->pending.length || has_remains(task)) &&
               uv_run(&task->loop, UV_RUN_ONCE))
            continue;
    }
    size_t length = task->pending.length - task->sent;
    if (task->abandoned || (!length && task->broken))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (!length)
        return MHD_CONTENT_READER_END_OF_STREAM;
    length = length < room ? length : room;
    memcpy(block, task->pending.data + task->sent, length);
    task->sent += length;
    return (ssize_t)length;
}

static void end_stream(void *task)
{
    beo_web_task_destroy(task);
}

void beo_web_task_stream(struct beo_web_task *task, struct beo_web_request *request,
                         const char *type)
{
    beo_web_reply(request, MHD_HTTP_OK, type,
                  MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream,
                                                    task, end_stream));
}

/* ---- Calls ---- */

struct beo_web_call *beo_web_call_add(struct beo_web_task *task, const char *folder)
{
    struct beo_web_call *call = beo_alloc(1, sizeof *call);
    *BEO_APPEND(task->calls, task->call_count) = call;
    call->task = task;
    call->process.context = call->timer.data = call;
    uv_timer_init(&task->loop, &call->timer);
    beo_list_add(&call->argv, "setsid");
    if (folder) {
        beo_list_add(&call->argv, "env");
        beo_list_addf(&call->argv, "--chdir=%s", folder);
    }
    return call;
}

struct beo_web_call *beo_web_call_beo(struct beo_web_task *task,
                                      const struct beo_web_settings *settings, const char *cluster,
                                      const char *folder, const char *words)
{
    struct beo_web_call *call = beo_web_call_add(task, folder);
    beo_list_add(&call->argv, settings->beo);
    beo_list_addf(&call->argv, "--cluster=%s", cluster);
    if (settings->config && strcmp(cluster, settings->cluster) == 0)
        beo_list_addf(&call->argv, "--config=%s", settings->config);
    beo_list_extend(&call->argv, &settings->login);
    beo_list_split(&call->argv, words, " ");
    return call;
}

void beo_web_call_start(struct beo_web_call *call)
{
    beo_process_free(&call->process);
    call->process.argv = (const char *const *)call->argv.items;
    call->process.status = RUNNING;
    beo_process_start(&call->task->loop, &call->process);
}

static void move_to_stream(struct beo_process *process, struct beo_buffer *bytes)
{
    const struct beo_web_call *call = process->context;
    beo_buffer_add(&call->task->pending, beo_buffer_text(bytes), bytes->length);
    beo_buffer_set_length(bytes, 0);
}

static void pass_stdout(struct beo_process *process)
{
    move_to_stream(process, &process->out);
}

static void pass_both(struct beo_process *process)
{
    move_to_stream(process, &process->out);
    move_to_stream(process, &process->errors);
}

static void note_failure(struct beo_process *process)
{
    ((struct beo_web_call *)process->context)->task->broken = process->status != 0;
}

void beo_web_call_pipe(struct beo_web_call *call, bool with_stderr)
{
    call->process.on_output = with_stderr ? pass_both : pass_stdout;
    call->process.on_exit = note_failure;
    beo_web_call_start(call);
}

static void keep_answer(struct beo_process *process)
{
    struct beo_web_call *call = process->context;
    call->too_large |= call->answer.length + process->out.length > (size_t)ANSWER_LIMIT_MB << 20;
    if (call->too_large)
        beo_process_cancel(process);
    else
        beo_buffer_add(&call->answer, beo_buffer_text(&process->out), process->out.length);
    beo_buffer_set_length(&process->out, 0);
}

char *beo_web_complaint(const struct beo_process *process)
{
    struct beo_buffer text = {0};
    char *copy = beo_strndup(beo_buffer_text(&process->errors), COMPLAINT_LIMIT), *cursor = copy;
    for (char *line; (line = beo_text_next_line(&cursor)) && !beo_text_starts(line, "Usage: beo");)
        beo_buffer_printf(&text, "%s%s", text.length ? "\n" : "",
                          line + (beo_text_starts(line, "beo: ") ? strlen("beo: ") : 0));
    if (!text.length)
        beo_buffer_printf(&text, "beo ended with status %d", process->status);
    free(copy);
    return beo_buffer_take(&text);
}

int beo_web_call_run(struct beo_web_call *call, enum beo_web_manner manner,
                     struct beo_web_request *request)
{
    struct beo_process *process = &call->process;
    process->on_output = keep_answer;
    beo_web_call_start(call);
    while (uv_run(&call->task->loop, UV_RUN_ONCE))
        if (call->task->abandoned && manner != BEO_WEB_CHANGES)
            beo_process_cancel(process);
    if (call->too_large)
        return beo_web_fail(request, MHD_HTTP_BAD_REQUEST,
                            "the answer is over %d MB: ask for fewer nodes, metrics or points",
                            ANSWER_LIMIT_MB);
    bool fine = process->status == 0 || (process->status == 1 && manner == BEO_WEB_TOLERANT);
    if (fine && call->answer.length)
        return 0;
    /* Of a job, nothing is the client's to get wrong but its id. */
    unsigned mistake = request->job ? MHD_HTTP_NOT_FOUND : MHD_HTTP_BAD_REQUEST;
    char *failure = beo_web_complaint(process);
    beo_web_fail(request, process->status == BAD_USAGE ? mistake : MHD_HTTP_BAD_GATEWAY, "%s",
                 failure);
    free(failure);
    return -1;
}
