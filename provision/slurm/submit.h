/* submit.h - run a job through a Slurm, beo's or another's.
 *
 * `salloc FLAGS... COMMAND` is the whole life of a job: it waits its turn, runs COMMAND (mpirun,
 * which then needs no machinefile) with the caller's streams, and exits with its status. SIGHUP
 * cancels it, waiting or running. `sbatch --test-only FLAGS... --wrap true` tells at once whether
 * the queue would refuse it. common/slurm.h reads what is allocated. */
#ifndef BEO_PROVISION_SLURM_SUBMIT_H
#define BEO_PROVISION_SLURM_SUBMIT_H

#include "provision/placement/placement.h"

struct beo_submission {
    const char *queue; /* NULL for the default one */
    const char *title;
    const struct beo_wish *wish; /* ranks (else one node's or one), threads, per_node and memory */
    double timeout_s;            /* 0 for the queue's limit */
    const char *excluded;        /* nodes, with commas; may be NULL */
};

/* Adds the flags that salloc, sbatch and srun all take for it. No I/O. */
void beo_submission_flags(const struct beo_submission *submission, struct beo_list *flags);

/* ---- On this machine, as user. Both block. ---- */

/* Fails, with Slurm's reason, if the queue would refuse it. */
int beo_submission_test(const struct beo_submission *submission, const char *user,
                        struct beo_error *err);

/* Waits its turn, then puts the allocation's variables into this process's environment. The
 * allocation lasts until this process ends, however it ends. */
int beo_submission_enter(const struct beo_submission *submission, const char *user,
                         struct beo_error *err);

#endif
