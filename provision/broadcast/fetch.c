/* fetch.c - libarchive reads by blocking, so each node at work has a thread that unpacks what the
 * loop pours into a pipe. A full pipe holds the loop back to the pace of the head's disk. */
#include "provision/broadcast/fetch.h"

#include "common/file.h"
#include "common/names.h"
#include "common/template.h"
#include "common/text.h"
#include "provision/broadcast/broadcast.h"
#include "provision/broadcast/destination.h"
#include "provision/broadcast/extract.h"

#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#define WINDOW 32
#define TICK_MS 100

struct sender {
    struct beo_ssh_command command;
    struct fetch *fetch;
    struct beo_fetch_target *target;
    bool queued;
    bool running;
    bool stalled;
    double silent_s;

    int pipe[2];
    uv_thread_t thread;
    atomic_bool refused; /* the thread has failed, and why says how */
    struct beo_extracted extracted;
    struct beo_error why;
};

struct fetch {
    struct beo_fetch *job;
    struct beo_list args;
    struct sender *senders;
    size_t running;
    uv_timer_t timer;
    bool closed;
};

/* Splits a source into the folder in which tar starts, and the rest. */
static int add_source(struct fetch *fetch, const char *source, struct beo_names *seen,
                      struct beo_error *err)
{
    const char *from = fetch->job->from;
    if (!*source || (from && *source == '/'))
        return beo_fail(err, "'%s': not a%s path", source, from ? " relative" : "");
    char *path = from ? beo_strdup(source) : beo_node_path(source);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    const char *slash = from ? NULL : memrchr(path, '/', strcspn(path, "*?["));
    const char *rest = slash ? slash + 1 : path;
    int result = 0;
    if (!*rest || strcmp(rest, "..") == 0)
        result = beo_fail(err, "%s: give the folder by its name", source);
    else if (beo_names_has(seen, rest))
        result = beo_fail(err, "two sources would both land as %s; fetch them apart", rest);
    beo_names_add(seen, rest);

    char *folder =
        from ? beo_node_path(from) : beo_strndup(path, slash ? (size_t)(slash - path) : 1);
    beo_list_addf(&fetch->args, "%s/", folder);
    beo_list_add(&fetch->args, rest);
    free(folder);
    free(path);
    return result;
}

static void unpack(void *context)
{
    struct sender *sender = context;
    char rest[4096];
    if (beo_extract(sender->pipe[0], sender->target->folder, &sender->extracted, &sender->why) < 0)
        sender->refused = true;
    while (read(sender->pipe[0], rest, sizeof rest) > 0)
        continue;
}

static void on_output(struct beo_ssh_command *command, enum beo_ssh_stream stream,
                      const char *bytes, size_t length)
{
    struct sender *sender = command->context;
    sender->silent_s = 0;
    if (sender->refused) {
        beo_ssh_cancel(command);
    } else if (stream == BEO_SSH_STDOUT) {
        beo_file_write_fd(sender->pipe[1], bytes, length);
        sender->fetch->job->bytes_done += length;
    }
}

/* GNU tar fails when a log grows while it is read, though what it sent is a sound beginning. */
static int check_command(struct beo_ssh_command *command, struct beo_error *err)
{
    if (command->outcome != BEO_SSH_FAILED || command->errors.length == 0)
        return beo_ssh_check(command, err);
    char *cursor = command->errors.data;
    for (char *line; (line = beo_text_next_line(&cursor));)
        if (*line && !strstr(line, ": file changed as we read it"))
            return beo_fail(err, "%s", line);
    return command->status == 1 ? 0 : beo_fail(err, "%s", command->why);
}

static void end(struct sender *sender, bool ok)
{
    struct beo_fetch *job = sender->fetch->job;
    struct beo_fetch_target *target = sender->target;
    target->ok = ok;
    target->files = sender->extracted.files;
    target->bytes = sender->extracted.bytes;
    job->ended++;
    job->failed += !ok;
    if (job->on_target)
        job->on_target(job, target);
}

static void start_queued(struct fetch *fetch);

static void on_done(struct beo_ssh_command *command)
{
    struct sender *sender = command->context;
    struct beo_error *why = &sender->target->why;
    /* Once the pipe is closed, an archive that the node cut short fails too. */
    bool ours_first = sender->refused;
    close(sender->pipe[1]);
    uv_thread_join(&sender->thread);
    close(sender->pipe[0]);

    int result = check_command(command, why);
    if (sender->stalled)
        result = beo_fail(why, "stalled: it has stopped sending");
    else if (ours_first || (result == 0 && sender->refused))
        result = beo_fail(why, "%s", sender->why.text);
    beo_ssh_command_free(command);
    sender->running = false;
    sender->fetch->running--;
    end(sender, result == 0);
    start_queued(sender->fetch);
}

static int start(struct sender *sender, struct beo_error *err)
{
    struct fetch *fetch = sender->fetch;
    if (pipe2(sender->pipe, O_CLOEXEC) < 0)
        return beo_fail_errno(err, "make a pipe on the head");
    fcntl(sender->pipe[1], F_SETPIPE_SZ, 1 << 20);
    if (uv_thread_create(&sender->thread, unpack, sender) < 0) {
        close(sender->pipe[0]);
        close(sender->pipe[1]);
        return beo_fail(err, "cannot start a thread on the head");
    }
    sender->command = (struct beo_ssh_command){.script = beo_template("copy/send.sh"),
                                               .args = (const char *const *)fetch->args.items,
                                               .sudo = fetch->job->sudo,
                                               .deadline_s = fetch->job->deadline_s,
                                               .on_output = on_output,
                                               .on_done = on_done,
                                               .context = sender};
    sender->running = true;
    fetch->running++;
    beo_ssh_start(sender->target->session, &sender->command);
    return 0;
}

static void start_queued(struct fetch *fetch)
{
    size_t window = fetch->job->fanout ? fetch->job->fanout : WINDOW;
    for (size_t i = 0; i < fetch->job->target_count && fetch->running < window; i++) {
        struct sender *sender = &fetch->senders[i];
        if (!sender->queued)
            continue;
        sender->queued = false;
        if (start(sender, &sender->target->why) < 0)
            end(sender, false);
    }
}

static void on_open(struct beo_ssh_session *session, void *context)
{
    struct sender *sender = context;
    const struct beo_ssh_info *info = beo_ssh_info(session);
    sender->queued = info->state == BEO_SSH_OK;
    if (sender->queued) {
        start_queued(sender->fetch);
    } else {
        beo_fail(&sender->target->why, "%s", info->why);
        end(sender, false);
    }
}

static void on_tick(uv_timer_t *timer)
{
    struct fetch *fetch = timer->data;
    struct beo_fetch *job = fetch->job;
    if (beo_ssh_asking(beo_ssh_of(job->targets[0].session)))
        return;
    for (size_t i = 0; i < job->target_count; i++) {
        struct sender *sender = &fetch->senders[i];
        sender->silent_s += sender->running ? TICK_MS / 1000.0 : 0;
        if (sender->running && !sender->stalled &&
            sender->silent_s > (job->stall_s > 0 ? job->stall_s : BEO_BROADCAST_STALL_S)) {
            sender->stalled = true;
            beo_ssh_cancel(&sender->command);
        }
    }
    if (job->on_progress)
        job->on_progress(job);
}

static void on_closed(uv_handle_t *timer)
{
    ((struct fetch *)timer->data)->closed = true;
}

static void run(struct fetch *fetch)
{
    struct beo_fetch *job = fetch->job;
    uv_loop_t *loop = beo_ssh_loop(beo_ssh_of(job->targets[0].session));
    uv_timer_init(loop, &fetch->timer);
    fetch->timer.data = fetch;
    uv_timer_start(&fetch->timer, on_tick, TICK_MS, TICK_MS);
    fetch->senders = beo_alloc(job->target_count, sizeof *fetch->senders);
    for (size_t i = 0; i < job->target_count; i++) {
        fetch->senders[i].fetch = fetch;
        fetch->senders[i].target = &job->targets[i];
        beo_ssh_open(job->targets[i].session, on_open, &fetch->senders[i]);
    }
    while (job->ended < job->target_count)
        uv_run(loop, UV_RUN_ONCE);
    uv_close((uv_handle_t *)&fetch->timer, on_closed);
    while (!fetch->closed)
        uv_run(loop, UV_RUN_NOWAIT);
    free(fetch->senders);
}

int beo_fetch_run(struct beo_fetch *job, struct beo_error *err)
{
    struct fetch fetch = {.job = job};
    struct beo_names seen = {0};
    int result = sodium_init() < 0 ? beo_fail(err, "libsodium cannot start") : 0;
    beo_list_add(&fetch.args, job->missing_ok ? "ok" : "fails");
    for (const char *const *source = job->sources; *source && result == 0; source++)
        result = add_source(&fetch, *source, &seen, err);
    if (result == 0 && job->target_count > 0)
        run(&fetch);
    beo_names_free(&seen);
    beo_list_free(&fetch.args);
    return result;
}
