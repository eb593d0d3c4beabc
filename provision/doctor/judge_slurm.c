/* Slurm, where a host has a slurm.conf. */
#include "provision/doctor/judges.h"

#include "common/text.h"

#include <string.h>

char *beo_judge_munge(struct beo_doctor *doctor, const struct beo_patient *host)
{
    const char *text = beo_chart(host, "munge");
    return text ? beo_format("unmunge of a credential from %s says: %s", doctor->launcher->name,
                             text)
                : NULL;
}

char *beo_judge_slurm_cgroup(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    const char *plugin = beo_chart(host, "slurm:cgroupplugin");
    if (!beo_chart(host, "slurmd") || !beo_chart(host, "no_cgroups") ||
        (plugin && strcmp(plugin, "autodetect") != 0))
        return NULL;
    return beo_strdup("no cgroup file system is mounted, and cgroup.conf names no plugin");
}

char *beo_judge_slurm_pmix(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    if (!beo_chart(host, "slurmd") || !beo_chart(host, "no_pmix") ||
        !beo_text_starts(beo_chart_text(host, "slurm:mpidefault"), "pmix"))
        return NULL;
    return beo_format("there is no %s", beo_chart(host, "no_pmix"));
}

char *beo_judge_slurm_mpi(struct beo_doctor *doctor, const struct beo_patient *host)
{
    const char *plugin = beo_chart(host, "slurm:mpidefault");
    const char *wanted = beo_doctor_openmpi(doctor) ? "pmix" : "pmi2";
    /* With several stacks no default suits them all, and beo names the plugin for each job. */
    if (doctor->inventory || !beo_chart(host, "slurm") || !beo_chart(host, "kind") ||
        beo_doctor_uses(doctor, "other") || (plugin && beo_text_starts(plugin, wanted)))
        return NULL;
    return beo_format("MpiDefault is %s, and this MPI needs %s", plugin ? plugin : "none", wanted);
}

char *beo_judge_slurmdbd(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    const char *mode = beo_chart(host, "slurmdbd_mode");
    return mode && strcmp(mode, "600") != 0 ? beo_format("slurmdbd.conf has mode %s", mode) : NULL;
}

char *beo_judge_slurm_account(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    if (!beo_chart_is(host, "slurm_accounts", ""))
        return NULL;
    return beo_format("AccountingStorageEnforce is %s, and %s is in no account",
                      beo_chart_text(host, "slurm:accountingstorageenforce"),
                      beo_chart_text(host, "user"));
}
