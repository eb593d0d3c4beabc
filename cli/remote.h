/* remote.h - commands on a cluster whose file names a head. Loading such a file sets cli->remote;
 * choosing nodes or logging in then reaches the head. */
#ifndef BEO_CLI_REMOTE_H
#define BEO_CLI_REMOTE_H

#include "cli/cli.h"
#include "provision/remote/remote.h"

/* For a cluster that has just been loaded. Fails if it is remote and the command cannot work so. */
int beo_cli_admit_remote(struct beo_cli *cli, struct beo_error *err);

/* Logs in to the head, on uv_default_loop(), and surveys it. Blocks the first time, and does
 * nothing for a local cluster. cli->remote->head is then open. */
int beo_cli_survey(const struct beo_cli *cli, struct beo_error *err);
/* The same; then cli->cluster has its nodes, and cli->inventory describes them. */
int beo_cli_reach(struct beo_cli *cli, struct beo_error *err);

/* For a cluster that beo built: has the beo on its head run our command, with our output. Returns
 * the exit status. */
int beo_cli_pass_on(const struct beo_cli *cli);

#endif
