/* bench_net.h - the results of beo bench net, between measuring and showing them. */
#ifndef BEO_CLI_BENCH_NET_H
#define BEO_CLI_BENCH_NET_H

#include "cli/cli.h"
#include "provision/measure/links.h"

struct beo_transport {
    const char *name; /* "tcp", or a stack's */
    struct beo_links links;
};

/* Prints and keeps the result. Returns status, or 1 in place of 0 if a link or a node is bad. */
int beo_bench_net_report(const struct beo_cli *cli, const struct beo_names *nodes,
                         const struct beo_transport *transports, size_t count, int status);

#endif
