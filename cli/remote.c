#include "cli/remote.h"

#include "cli/login.h"

#include <string.h>

static bool works_remotely(const struct beo_command *command)
{
    static const char *const names[] = {"exec",  "copy",        "fetch",  "run", "jobs",
                                        "nodes", "machinefile", "status", "top", "serve"};
    for (size_t i = 0; i < BEO_COUNT(names); i++)
        if (strcmp(command->name, names[i]) == 0)
            return true;
    return false;
}

int beo_cli_admit_remote(struct beo_cli *cli, struct beo_error *err)
{
    const char *host = cli->cluster->head.host;
    if (!host)
        return 0;
    if (!works_remotely(cli->command))
        return beo_fail(err, "%s has its head at %s, and beo %s works only on a cluster's own head",
                        cli->places.cluster, host, cli->command->name);
    cli->remote = beo_alloc(1, sizeof *cli->remote);
    return 0;
}

int beo_cli_survey(const struct beo_cli *cli, struct beo_error *err)
{
    struct beo_remote *remote = cli->remote;
    if (!remote || remote->hostname)
        return 0;
    if (!remote->ssh && !(remote->ssh = beo_login_client(
                              &(struct beo_login){.batch = beo_cli_flag(cli, "batch")}, cli, err)))
        return -1;
    return beo_remote_survey(remote, &cli->cluster->head, err);
}

int beo_cli_reach(struct beo_cli *cli, struct beo_error *err)
{
    if (!cli->remote || cli->inventory)
        return 0;
    if (beo_cli_survey(cli, err) < 0)
        return -1;
    cli->inventory = beo_remote_describe(cli->remote, &cli->places, &cli->cluster, err);
    return cli->inventory ? 0 : -1;
}
