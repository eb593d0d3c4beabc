#include "monitor/supervisor.h"

#include "common/file.h"
#include "common/units.h"
#include "monitor/daemon.h"
#include "monitor/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the first monitor tells the caller, followed by the text of any failure. */
#define READY "+"
#define FAILED "-"
#define REPORT_FD 3
#define STEADY_RUN_S 10
#define LONGEST_PAUSE_S 10U

/* Returns a descriptor that holds the role, or -1; errno is EAGAIN if another process has it. */
static int claim(const struct beo_places *places, enum beo_monitor_role role, struct beo_error *err)
{
    char *path = beo_format("%s/monitor.pid", places->state);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = role, .l_len = 1};
    if (fd < 0 && errno == ENOENT) {
        beo_fail(err, "cluster %s is not set up yet; run `beo bootstrap`", places->cluster);
    } else if (fd < 0 && errno == EACCES) {
        beo_fail(err, "cluster %s belongs to another account; try again with sudo",
                 places->cluster);
    } else if (fd < 0) {
        beo_fail_errno(err, "open %s", path);
    } else if (fcntl(fd, F_SETLK, &lock) < 0) {
        beo_fail(err, "a monitor of cluster %s is running already", places->cluster);
        close(fd);
        fd = -1;
        errno = EAGAIN;
    }
    free(path);
    return fd;
}

static void report(int *fd, const char *outcome, const char *text)
{
    if (*fd < 0)
        return;
    dprintf(*fd, "%s%s", outcome, text);
    close(*fd);
    *fd = -1;
}

static void report_ready(void *fd)
{
    report(fd, READY, "");
}

/* Returns 1 if another monitor runs. */
static int serve(const struct beo_places *places, int *report_fd, struct beo_error *err)
{
    int fd = claim(places, BEO_ROLE_MONITOR, err);
    if (fd < 0)
        return errno == EAGAIN ? 1 : -1;
    /* The lock is what counts, so a full disk may leave the file empty. */
    if (ftruncate(fd, 0) == 0)
        dprintf(fd, "%d\n", (int)getpid());
    int result = beo_daemon_run(places, report_ready, report_fd, err);
    if (ftruncate(fd, 0) < 0)
        perror("empty the pid file");
    close(fd);
    return result;
}

int beo_monitor_run(const struct beo_places *places, struct beo_error *err)
{
    int nobody = -1;
    return serve(places, &nobody, err) == 0 ? 0 : -1;
}

static void log_line(const char *text)
{
    char date[32];
    time_t now = time(NULL);
    strftime(date, sizeof date, "%F %T", localtime(&now));
    fprintf(stderr, "%s %s\n", date, text);
}

__attribute__((noreturn)) static void be_monitor(const struct beo_places *places, int report_fd)
{
    struct beo_error err;
    int result = serve(places, &report_fd, &err);
    if (result < 0)
        log_line(err.text);
    report(&report_fd, result < 0 ? FAILED : READY, result < 0 ? err.text : "");
    exit(result < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void leave_caller(const struct beo_places *places, int report_fd)
{
    setsid();
    signal(SIGHUP, SIG_IGN); /* which is for the monitor, once it listens for it */
    dup2(report_fd, REPORT_FD);
    fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);
    closefrom(REPORT_FD + 1);
    char *folder = beo_format("%s/logs", places->state);
    char *path = beo_format("%s/monitor.log", folder);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (access(places->state, W_OK) == 0)
        beo_file_make_folder(folder, 0755, NULL);
    int log = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(log < 0 ? null : log, STDERR_FILENO);
    closefrom(REPORT_FD + 1);
    if (chdir("/") < 0)
        perror("chdir /");
    free(path);
    free(folder);
}

static void supervise(const struct beo_places *places)
{
    int report_fd = REPORT_FD;
    struct beo_error err;
    if (claim(places, BEO_ROLE_SUPERVISOR, &err) < 0) {
        report(&report_fd, errno == EAGAIN ? READY : FAILED, err.text);
        return;
    }
    for (unsigned pause_s = 0; access(places->state, F_OK) == 0; sleep(pause_s)) {
        bool first = report_fd >= 0;
        double began = beo_monotonic_seconds();
        pid_t child = fork();
        if (child == 0)
            be_monitor(places, report_fd);
        report(&report_fd, "", "");
        int status = 0;
        bool ran = child > 0 && waitpid(child, &status, 0) == child;
        if (ran && WIFEXITED(status) && (WEXITSTATUS(status) == EXIT_SUCCESS || first))
            return;
        if (ran && WIFSIGNALED(status)) {
            beo_fail(&err, "the monitor died (%s), and starts again", strsignal(WTERMSIG(status)));
            log_line(err.text);
        }
        if (first || beo_monotonic_seconds() - began > STEADY_RUN_S)
            pause_s = 0;
        else if (pause_s < LONGEST_PAUSE_S)
            pause_s++;
    }
}

int beo_monitor_detach(const struct beo_places *places, struct beo_error *err)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return beo_fail_errno(err, "start a process");
    if (child == 0) {
        leave_caller(places, ends[1]);
        supervise(places);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    struct beo_buffer heard = {0};
    beo_file_read_fd(ends[0], sizeof err->text + 1, &heard);
    close(ends[0]);
    const char *text = beo_buffer_text(&heard);
    int result = 0;
    if (*text == *FAILED)
        result = beo_fail(err, "%s", text + 1);
    else if (*text != *READY)
        result = beo_fail(err, "it died while starting; see %s/logs/monitor.log", places->state);
    beo_buffer_free(&heard);
    return result;
}
