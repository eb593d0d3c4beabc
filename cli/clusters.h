/* clusters.h - several clusters at once. Each is asked by a `beo status` of its own, so that none
 * can hold up another. */
#ifndef BEO_CLI_CLUSTERS_H
#define BEO_CLI_CLUSTERS_H

#include "cli/cli.h"
#include "common/names.h"

// clang-format off
#define BEO_ALL_CLUSTERS_OPTION \
    {"all-clusters", 'A', NULL, "show every cluster of this account together"}
// clang-format on

/* For --all-clusters. Having none, or a flag that suits only one, is bad usage. */
int beo_clusters_find(const struct beo_cli *cli, struct beo_names *names, struct beo_error *err);
/* The `beo status` for one, with those of our flags that it shares. */
void beo_clusters_command(const struct beo_cli *cli, const char *name, struct beo_list *argv);
/* Fills err with what such a command said when it failed. */
void beo_clusters_failure(const char *errors, int status, struct beo_error *err);

/* `beo status --all-clusters`. Returns the exit status. */
int beo_clusters_status(const struct beo_cli *cli);

#endif
