/* undertaker.c - stop the commands that a killed beo leaves without a guard.
 * A guard from a command's very start would double what a short one costs its node. Instead a fork
 * of beo, made before any login, waits for beo's end, reads from shared memory which commands were
 * unguarded, and logs in again to stop them. Nearly always there are none. */
#include "common/text.h"
#include "provision/ssh/run.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STOP_DEADLINE_S 30

static void stop_orphans(struct beo_ssh *ssh, const struct beo_ssh_orphan *orphans)
{
    size_t count = ssh->session_count;
    struct beo_ssh_command *commands = beo_alloc(count, sizeof *commands);
    char *script = beo_run_guard_script();
    ssh->options.batch = true;
    ssh->options.ask_pass = false;
    ssh->options.max_open = 0;
    for (size_t i = 0; i < count; i++) {
        if (orphans[i].process_session <= 1)
            continue;
        char *target = beo_format("%ld", orphans[i].process_session);
        commands[i] = (struct beo_ssh_command){.script = script,
                                               .args = (const char *[]){target, "0", NULL},
                                               .sudo = orphans[i].sudo,
                                               .deadline_s = STOP_DEADLINE_S};
        beo_ssh_start(ssh->sessions[i], &commands[i]);
        free(target);
    }
    while (ssh->promises > 0)
        uv_run(ssh->loop, UV_RUN_ONCE);
    beo_ssh_destroy(ssh);
    beo_ssh_free_all(commands, count);
    free(script);
}

/* It lets go of beo's terminal and pipes, whose readers wait for their end. */
static _Noreturn void serve(struct beo_ssh *ssh, const struct beo_ssh_orphan *orphans, int lifeline)
{
    setsid();
    prctl(PR_SET_NAME, "beo-undertaker");
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    while (read(lifeline, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    bool needed = false;
    for (size_t i = 0; i < ssh->session_count; i++)
        needed |= orphans[i].process_session > 1;
    if (needed && uv_loop_fork(ssh->loop) == 0)
        stop_orphans(ssh, orphans);
    _exit(0);
}

int beo_ssh_hire_undertaker(struct beo_ssh *ssh, struct beo_error *err)
{
    int ends[2];
    struct beo_ssh_orphan *orphans =
        mmap(NULL, ssh->session_count * sizeof *orphans, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = orphans == MAP_FAILED || pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return beo_fail_errno(err, "start a process");
    close(ends[child == 0]);
    if (child == 0)
        serve(ssh, orphans, ends[0]);
    for (size_t i = 0; i < ssh->session_count; i++)
        ssh->sessions[i]->orphan = &orphans[i];
    return 0;
}

void beo_run_tell_undertaker(const struct beo_ssh_run *run)
{
    struct beo_ssh_orphan *orphan = run->command->session->orphan;
    if (!orphan || run->is_guard)
        return;
    bool guarded = run->guard && run->guard->run->greeted;
    orphan->sudo = run->command->sudo;
    orphan->process_session = run->phase == RUN_OVER || guarded ? 0 : run->process_session;
}
