#include "cli/commands.h"
#include "cli/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int dispatch(struct beo_cli *cli, int argc, char **argv)
{
    struct beo_error err;
    if (beo_cli_parse(cli, argc, argv, &err) < 0)
        return beo_cli_usage(cli, "%s", err.text);
    if (beo_cli_flag(cli, "version")) {
        puts("beo " BEO_VERSION);
        return BEO_EXIT_OK;
    }
    bool asked = beo_cli_flag(cli, "help");
    if (asked || !cli->command) {
        beo_help_print(cli->command, asked ? stdout : stderr);
        return asked ? BEO_EXIT_OK : BEO_EXIT_USAGE;
    }
    if (beo_places_find(&cli->places, beo_cli_value(cli, "cluster"), beo_cli_value(cli, "config"),
                        &err) < 0)
        return beo_cli_fail(BEO_EXIT_USAGE, &err);
    int status = cli->command->run(cli);
    /* To a command, a head that is down looks like a cluster file that cannot be loaded. */
    if (status == BEO_EXIT_USAGE && cli->remote && cli->remote->unreachable)
        return beo_ssh_interrupted(cli->remote->ssh) ? BEO_EXIT_INTERRUPTED : BEO_EXIT_FAILED;
    return status;
}

/* Otherwise the first file that beo opens would pass for a standard stream. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            abort();
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    /* Only the character set: numbers must read and print the same in every locale. */
    setlocale(LC_CTYPE, "");
    signal(SIGPIPE, SIG_IGN);
    struct beo_cli cli = {0};
    int status = dispatch(&cli, argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE && status == BEO_EXIT_OK)
        status = beo_cli_say(BEO_EXIT_FAILED, "write standard output: %s", strerror(errno));
    beo_cli_release(&cli);
    return status;
}
