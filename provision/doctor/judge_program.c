/* What the user brings: a hostfile, a number of ranks, a working folder and a program. */
#include "provision/doctor/judges.h"

#include "common/text.h"
#include "provision/doctor/hostfile_lint.h"
#include "provision/run/linkage.h"

#include <elf.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

char *beo_judge_hostfile(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)host;
    bool hydra = beo_doctor_uses(doctor, "mpich");
    struct beo_error err;
    if (doctor->hostfile && (hydra || beo_doctor_openmpi(doctor)) &&
        beo_hostfile_lint(doctor->hostfile_text, doctor->hostfile, beo_doctor_openmpi(doctor),
                          &err) < 0)
        return beo_strdup(err.text);
    return beo_strdup(doctor->hostfile_fault);
}

char *beo_judge_slots(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)host;
    double slots = 0;
    double threads = 0;
    /* A node that did not answer makes the sums unknown. */
    for (size_t i = 0; i < doctor->host_count; i++) {
        const struct beo_patient *node = doctor->hosts[i];
        if (!node->runs_ranks)
            continue;
        slots += node->slots ? node->slots : beo_chart_number(node, "cores");
        threads += beo_chart_number(node, "threads");
    }
    if (slots == 0 || !((double)doctor->ranks > slots) ||
        beo_doctor_switch(doctor, "rmaps_base_oversubscribe", NULL))
        return NULL;
    struct beo_buffer text = {0};
    beo_buffer_printf(&text, "%" PRId64 " ranks are wanted, and there are %.0f slots",
                      doctor->ranks, slots);
    if (threads > slots)
        beo_buffer_printf(&text, " on %.0f hardware threads", threads);
    return text.data;
}

char *beo_judge_crowded(struct beo_doctor *doctor, const struct beo_patient *host)
{
    /* Open MPI 5 binds each rank to a core, and gives up when there are too few. */
    if (beo_doctor_openmpi(doctor) == 5 && host->slots > beo_chart_number(host, "cores") &&
        !beo_doctor_setting(doctor, doctor->launcher, "hwloc_default_binding_policy"))
        return beo_format("has %d slots on %s cores", host->slots, beo_chart(host, "cores"));
    if (!(host->slots > beo_chart_number(host, "threads")) ||
        (beo_doctor_openmpi(doctor) && beo_doctor_switch(doctor, "mpi_yield_when_idle", NULL)))
        return NULL;
    return beo_format("has %d slots on %s hardware threads", host->slots,
                      beo_chart(host, "threads"));
}

bool beo_doctor_expects(struct beo_doctor *doctor, const char *key)
{
    if (!doctor->inventory && doctor->program)
        return true;
    const struct beo_tally *tally = beo_doctor_tally(doctor, key);
    const struct beo_patient *launcher = doctor->launcher;
    for (size_t i = 0; i < tally->texts.count; i++) {
        const char *text = tally->texts.items[i];
        size_t own = launcher->runs_ranks && beo_chart_is(launcher, key, text);
        if (strcmp(text, "missing") != 0 && tally->counts[i] > own)
            return true;
    }
    return false;
}

char *beo_judge_workdir(struct beo_doctor *doctor, const struct beo_patient *host)
{
    if (!doctor->workdir)
        return NULL;
    if (beo_chart_is(host, "workdir", "missing"))
        return beo_doctor_expects(doctor, "workdir") ? beo_format("there is no %s", doctor->workdir)
                                                     : NULL;
    /* The host that exports it has it on a disk of its own, and that is often the launch host. */
    const char *usual = beo_tally_winner(beo_doctor_tally(doctor, "workdir"));
    if (!beo_chart(host, "workdir") || !beo_text_equal(usual, "nfs") || host == doctor->launcher ||
        beo_chart_is(host, "workdir", usual))
        return NULL;
    return beo_format("%s is on a local disk, and on the other nodes it is mounted by NFS",
                      doctor->workdir);
}

static const struct {
    unsigned machine;
    const char *name;
    const char *runs_on[2]; /* patterns for `uname -m` */
} architectures[] = {
    {EM_X86_64, "x86_64", {"x86_64"}},    {EM_386, "i386", {"i?86", "x86_64"}},
    {EM_AARCH64, "aarch64", {"aarch64"}}, {EM_ARM, "32-bit ARM", {"arm*", "aarch64"}},
    {EM_PPC64, "ppc64", {"ppc64*"}},      {EM_RISCV, "RISC-V", {"riscv*"}},
};

char *beo_judge_program_architecture(struct beo_doctor *doctor, const struct beo_patient *host)
{
    const struct beo_buffer *file = doctor->program_bytes;
    const char *arch = beo_chart(host, "arch");
    if (!arch || !file || file->length < sizeof(Elf32_Ehdr) ||
        memcmp(file->data, ELFMAG, SELFMAG) != 0)
        return NULL;
    const unsigned char *field =
        (const unsigned char *)file->data + offsetof(Elf32_Ehdr, e_machine);
    bool big = file->data[EI_DATA] == ELFDATA2MSB;
    unsigned machine = (unsigned)field[!big] << 8 | field[big];
    for (size_t i = 0; i < BEO_COUNT(architectures); i++) {
        const char *const *hosts = architectures[i].runs_on;
        if (architectures[i].machine == machine && fnmatch(hosts[0], arch, 0) != 0 &&
            (!hosts[1] || fnmatch(hosts[1], arch, 0) != 0))
            return beo_format("is %s, but %s is built for %s", arch, doctor->program,
                              architectures[i].name);
    }
    return NULL;
}

char *beo_judge_program(struct beo_doctor *doctor, const struct beo_patient *host)
{
    const char *sum = beo_chart(doctor->launcher, "program_sum");
    if (!doctor->program || !beo_chart(host, "program") || beo_chart_is(host, "program", sum))
        return NULL;
    const char *name = strchr(doctor->program, '/') ? doctor->program_path : doctor->program;
    if (beo_chart_is(host, "program", "not executable"))
        return beo_format("%s is not executable", name);
    if (!beo_chart_is(host, "program", "missing"))
        return beo_format("%s differs from the one here", name);
    if (!beo_doctor_expects(doctor, "program"))
        return NULL;
    return beo_format(*name == '/' ? "%s is missing, or closed to %s"
                                   : "%s is not in the PATH that %s gets over ssh",
                      name, beo_chart_text(host, "user"));
}

char *beo_judge_program_library(struct beo_doctor *doctor, const struct beo_patient *host)
{
    (void)doctor;
    return host->worst < BEO_STOPS ? beo_chart_summary(host, "program_lacks") : NULL;
}

char *beo_judge_program_mpi(struct beo_doctor *doctor, const struct beo_patient *host)
{
    struct beo_linkage linkage = {0};
    beo_linkage_parse(beo_chart_text(host, "program_mpi"), &linkage);
    char *evidence = NULL;
    char *mpi = beo_doctor_mpi(doctor);
    if (doctor->program && mpi && linkage.mpi_kind && !beo_doctor_uses(doctor, "other") &&
        !beo_doctor_uses(doctor, linkage.mpi_kind))
        evidence = beo_format("%s is linked to %s, but %s is %s's", doctor->program,
                              strcmp(linkage.mpi_kind, "mpich") == 0 ? "MPICH" : "Open MPI",
                              beo_chart_text(host, "mpirun"), mpi);
    free(mpi);
    beo_linkage_free(&linkage);
    return evidence;
}

char *beo_judge_hpcc(struct beo_doctor *doctor, const struct beo_patient *host)
{
    if (!doctor->workdir || !beo_chart(host, "no_input"))
        return NULL;
    return beo_format("there is no %s/hpccinf.txt on this node, which gets rank 0",
                      doctor->workdir);
}
