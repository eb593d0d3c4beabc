/* bench_hpl.h - the results of beo bench hpl, between measuring and showing them. */
#ifndef BEO_CLI_BENCH_HPL_H
#define BEO_CLI_BENCH_HPL_H

#include "cli/cli.h"
#include "provision/measure/hpl.h"

struct beo_hpl_run {
    struct beo_names names;
    struct beo_hpl_node *nodes;
    struct beo_list boot_ids;
    struct beo_names reference_blas; /* the nodes whose BLAS is not tuned at all */
    int64_t ranks;

    /* Every rank with a problem of its own, all at once. */
    int64_t alone_order;
    double *gflops; /* summed over each node's ranks */
    bool *wrong;    /* a residual of that node failed */

    struct beo_hpl_result together;
    double ended; /* when that job did, in epoch seconds */
    bool memory_bound;
};

/* Prints and keeps the result, and stores the nodes' speeds. Returns an exit status. */
int beo_bench_hpl_report(const struct beo_cli *cli, const struct beo_hpl_run *run);

#endif
