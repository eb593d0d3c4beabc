#include "tui/job_use.h"

#include <math.h>

enum {
    STARTING_S = 10,
    WASTEFUL_PERCENT = 50 /* and below */
};

struct place {
    const struct beo_node_status *status;
    int jobs;
};

static struct beo_job_use use_of(const struct beo_slurm_job *job, const struct beo_slurm *slurm,
                                 const struct place *places)
{
    const struct beo_job_use unknown = {NAN, NAN, NAN, false, 0};
    struct beo_job_use use = {0};
    double busy_cores = 0;
    if (!job->nodes.count || !job->cores)
        return unknown;
    for (size_t i = 0; i < job->nodes.count; i++) {
        size_t at = beo_names_find(&slurm->names, job->nodes.items[i]);
        if (at == BEO_NOT_FOUND || !places[at].status)
            return unknown;
        const struct beo_node_status *status = places[at].status;
        double busy =
            status->threads ? status->values[BEO_CPU_PERCENT] / 100 * status->threads : NAN;
        int held = slurm->nodes[at].allocated_cores;
        busy_cores += busy > held ? held : busy;
        use.memory_bytes += status->values[BEO_MEM_USED_BYTES];
        use.traffic_bytes_per_s += status->values[BEO_NET_TX_BYTES_PER_S];
        use.shared |= places[at].jobs > 1;
    }
    use.cpu_percent = busy_cores > job->cores ? 100 : 100 * busy_cores / job->cores;
    if (use.cpu_percent <= WASTEFUL_PERCENT && job->elapsed_s >= STARTING_S)
        use.unused_cores = job->cores - (int)lround(busy_cores);
    return use;
}

struct beo_job_use *beo_job_uses(const struct beo_slurm *slurm, const struct beo_snapshot *snapshot)
{
    struct place *places = beo_alloc(slurm->names.count, sizeof *places);
    for (size_t i = 0; snapshot && i < snapshot->node_count; i++) {
        size_t at = beo_names_find(&slurm->names, snapshot->nodes[i].name);
        if (at != BEO_NOT_FOUND)
            places[at].status = &snapshot->nodes[i];
    }
    for (size_t i = 0; i < slurm->job_count; i++) {
        for (size_t j = 0; j < slurm->jobs[i].nodes.count; j++) {
            size_t at = beo_names_find(&slurm->names, slurm->jobs[i].nodes.items[j]);
            if (at != BEO_NOT_FOUND)
                places[at].jobs++;
        }
    }
    struct beo_job_use *uses = beo_alloc(slurm->job_count, sizeof *uses);
    for (size_t i = 0; i < slurm->job_count; i++)
        uses[i] = use_of(&slurm->jobs[i], slurm, places);
    free(places);
    return uses;
}
