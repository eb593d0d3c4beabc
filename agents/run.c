/* `run` and `stop`: the agent as a process. */
#include "agents/link.h"
#include "agents/modes.h"
#include "common/file.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY 65534
#define STOP_SECONDS 5

static int give_up_root(struct beo_error *err)
{
    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setgid(NOBODY) < 0 || setuid(NOBODY) < 0))
        return beo_fail_errno(err, "become the user nobody");
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return 0;
}

static int write_pid(int pid_file, pid_t pid, struct beo_error *err)
{
    if (pid_file >= 0 && dprintf(pid_file, "%ld\n", (long)pid) < 0)
        return beo_fail_errno(err, "write the pid file");
    return 0;
}

/* Returns in the child only. Whoever waits for the parent's output is not kept waiting. */
static int detach(int pid_file, struct beo_error *err)
{
    pid_t child = fork();
    if (child < 0)
        return beo_fail_errno(err, "fork");
    if (child > 0) {
        if (write_pid(pid_file, child, err) == 0)
            exit(0);
        kill(child, SIGKILL);
        return -1;
    }
    setsid();
    struct stat status;
    bool logged = fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= (logged ? STDOUT_FILENO : STDERR_FILENO); fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
    return 0;
}

static char *find_custom_folder(const struct beo_agent_config *config, const char *config_path)
{
    if (config->metrics[0])
        return beo_strdup(config->metrics);
    char *resolved = realpath(config_path, NULL);
    char *folder = resolved ? beo_format("%s/metrics.d", dirname(resolved)) : NULL;
    free(resolved);
    return folder;
}

/* Whatever started the agent may have left locks or pipes open, and signals off. */
static void shed_inheritance(void)
{
    closefrom(STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
}

int beo_run_main(int argc, char **argv)
{
    const char *config_path = NULL;
    const char *root_path = NULL;
    const char *pid_path = NULL;
    bool daemon = false;
    const struct beo_mode_option options[] = {{"config", .text = &config_path},
                                              {"root", .text = &root_path},
                                              {"pid-file", .text = &pid_path},
                                              {"daemon", .flag = &daemon},
                                              {0}};
    beo_mode_parse(argc, argv, options, false);
    if (!config_path)
        return beo_mode_fail(2, "run: --config FILE is needed");
    struct beo_error err;
    struct beo_agent_config config;
    if (beo_agent_config_load(&config, config_path, &err) < 0)
        return beo_mode_fail(2, "%s", err.text);
    shed_inheritance();
    int root = beo_mode_open_root(root_path);
    int pid_file = pid_path ? beo_file_lock(pid_path, false, &err) : -1;
    if (pid_path && pid_file < 0)
        return errno == EWOULDBLOCK ? 0 : beo_mode_fail(1, "%s", err.text);
    if (pid_file >= 0 && ftruncate(pid_file, 0) < 0)
        return beo_mode_fail(1, "write %s: %s", pid_path, strerror(errno));

    mallopt(M_ARENA_MAX, 1);
    struct beo_sampler *sampler =
        beo_sampler_create(root, find_custom_folder(&config, config_path), stderr);
    /* A working folder would keep its file system from being unmounted. */
    if (chdir("/") < 0)
        return beo_mode_fail(1, "enter /: %s", strerror(errno));
    if (give_up_root(&err) < 0 ||
        (daemon ? detach(pid_file, &err) : write_pid(pid_file, getpid(), &err)) < 0)
        return beo_mode_fail(1, "%s", err.text);
    beo_link_run(&config, beo_reporter_create(&config, sampler, beo_boot_ms(), beo_wall_ms()));
}

/* The number is trusted only while the file is locked: otherwise it may be another process's. */
static int signal_holder(int pid_file, int number)
{
    char text[24] = {0};
    long pid = pread(pid_file, text, sizeof text - 1, 0) > 0 ? strtol(text, NULL, 10) : 0;
    if (pid <= 0 || pid > INT32_MAX || !strchr(text, '\n'))
        return 0;
    return kill((pid_t)pid, number) < 0 && errno != ESRCH ? -1 : 0;
}

int beo_stop_main(int argc, char **argv)
{
    const char *pid_path = NULL;
    const struct beo_mode_option options[] = {{"pid-file", .text = &pid_path}, {0}};
    beo_mode_parse(argc, argv, options, false);
    if (!pid_path)
        return beo_mode_fail(2, "stop: --pid-file FILE is needed");
    int pid_file = open(pid_path, O_RDONLY | O_CLOEXEC);
    if (pid_file < 0)
        return errno == ENOENT ? 0 : beo_mode_fail(1, "read %s: %s", pid_path, strerror(errno));
    double start = beo_monotonic_seconds();
    while (flock(pid_file, LOCK_SH | LOCK_NB) < 0) {
        double waited = beo_monotonic_seconds() - start;
        if (errno != EWOULDBLOCK || signal_holder(pid_file, waited < 1 ? SIGTERM : SIGKILL) < 0)
            return beo_mode_fail(1, "stop the agent of %s: %s", pid_path, strerror(errno));
        if (waited > STOP_SECONDS)
            return beo_mode_fail(1, "the agent of %s does not end; a device may be stuck",
                                 pid_path);
        usleep(2000);
    }
    return 0;
}
