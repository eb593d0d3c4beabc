/* What each host is and has: its system, its MPI, the user's program and the names that it knows.
 */
#include "provision/doctor/judges.h"
#include "provision/doctor/stages.h"

#include "common/agent.h"
#include "common/file.h"
#include "common/nodeset.h"
#include "common/subnet.h"
#include "common/text.h"
#include "provision/broadcast/cksum.h"
#include "provision/run/linkage.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

enum {
    MAX_AGENT_BYTES = 64 << 20,
    NAMES_TRIED = 64
};

static void use_installed_agent(const struct beo_doctor *doctor, struct beo_patient *host)
{
    struct utsname system = {0};
    uname(&system);
    const struct beo_member *member = beo_inventory_node(doctor->inventory, host->name);
    char *path = !host->session           ? beo_agent_path(system.machine, NULL)
                 : member && member->home ? beo_format("%s/beo-agent", member->home)
                                          : NULL;
    if (path)
        BEO_ASK(host, "use_agent", path);
    free(path);
}

/* A host that has no agent gets one for the time of the examination. */
static void lend_agents(struct beo_doctor *doctor)
{
    struct beo_names arches = {0};
    struct beo_buffer *agents = beo_alloc(doctor->host_count, sizeof *agents);
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS) {
        const char *arch = beo_chart(host, "arch");
        if (!arch || *beo_chart_text(host, "facts"))
            continue;
        size_t known = arches.count;
        struct beo_buffer *agent = &agents[beo_names_add(&arches, arch)];
        struct beo_error err;
        char *path = arches.count > known ? beo_agent_path(arch, &err) : NULL;
        if (arches.count > known &&
            (!path || beo_file_read(path, MAX_AGENT_BYTES, agent, &err) < 0))
            beo_doctor_note(doctor, "addresses and ports were not tested on %.40s: %s", arch,
                            err.text);
        free(path);
        if (agent->length) {
            beo_shell_send(host, "agent", agent->data, agent->length);
            BEO_ASK(host, "use_agent");
        }
    }
    beo_shells_wait(doctor);
    for (size_t i = 0; i < arches.count; i++)
        beo_buffer_free(&agents[i]);
    free(agents);
    beo_names_free(&arches);
}

/* The stack that was asked for, else the program's, else the one in use. */
static const struct beo_stack *choose_stack(const struct beo_doctor *doctor)
{
    if (doctor->stack || !doctor->inventory)
        return doctor->stack;
    const struct beo_stack *stack = NULL;
    struct beo_linkage linkage = {0};
    if (doctor->program)
        beo_linkage_scan(doctor->program_bytes->data, doctor->program_bytes->length,
                         doctor->inventory, &linkage);
    beo_linkage_stack(&linkage, doctor->inventory, NULL, &stack, NULL);
    beo_linkage_free(&linkage);
    return stack ? stack : beo_inventory_stack(doctor->inventory, NULL);
}

static void describe_mpi(struct beo_doctor *doctor)
{
    const struct beo_stack *stack = doctor->mpirun ? NULL : choose_stack(doctor);
    char *mpirun = stack ? beo_format("%s/mpirun", stack->bin)
                         : beo_strdup(doctor->mpirun ? doctor->mpirun : "mpirun");
    /* Its compiler lies beside it, with the same ending: mpirun.mpich and mpicc.mpich. */
    const char *name = strrchr(mpirun, '/') ? strrchr(mpirun, '/') + 1 : mpirun;
    const char *ending = name + strcspn(name, ".-");
    char *mpicc = beo_format("%.*smpicc%s", (int)(name - mpirun), mpirun,
                             strcmp(ending, ".hydra") == 0 ? ".mpich" : ending);
    BEO_ASK(doctor->launcher, "describe_mpi", mpirun, mpicc);
    if (stack && !doctor->stack && !doctor->program)
        BEO_ASK(doctor->launcher, "describe_plain_mpi");
    free(mpicc);
    free(mpirun);
}

/* Where ranks on the nodes look for libraries, beside the places that the node knows. */
static char *search_path(const struct beo_doctor *doctor)
{
    const char *bindir = beo_chart_text(doctor->launcher, "bindir");
    if (!beo_doctor_openmpi(doctor))
        return beo_strdup(beo_chart_text(doctor->launcher, "env:LD_LIBRARY_PATH"));
    return strcmp(bindir, "/usr/bin") == 0 ? beo_strdup("") : beo_format("%s/../lib", bindir);
}

static void inspect_mpi(struct beo_doctor *doctor)
{
    const char *bindir = beo_chart(doctor->launcher, "bindir");
    const char *daemon = beo_chart(doctor->launcher, "daemon_name");
    if (!bindir)
        return;
    if (!daemon)
        beo_doctor_note(doctor, "the MPI builds were not compared: %s has no daemon that beo knows",
                        bindir);
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS)
        BEO_ASK(host, "settings", bindir);
    beo_shells_wait(doctor);
    char *libraries = search_path(doctor);
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS) {
        if (daemon)
            BEO_ASK(host, "inspect_mpi", bindir, daemon,
                    beo_doctor_openmpi(doctor) ? "ompi_info" : "mpichversion", libraries);
        const char *pml = beo_doctor_setting(doctor, host, "pml");
        if (beo_doctor_openmpi(doctor))
            beo_chart_add(host, "pml", pml ? pml : "unset");
    }
    free(libraries);
}

/* A host that lacks the program gets a copy, since only its own loader knows what it would miss. */
static void inspect_program(struct beo_doctor *doctor)
{
    const struct beo_buffer *file = doctor->program_bytes;
    char *sum = beo_format(
        "%" PRIu32 " %zu",
        beo_cksum_finish(beo_cksum_add(0, file->data, file->length), file->length), file->length);
    beo_chart_add(doctor->launcher, "program_sum", sum);
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS)
        BEO_ASK(host, "find_program", doctor->program, doctor->program_path);
    beo_shells_wait(doctor);
    char *libraries = search_path(doctor);
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS) {
        if (!beo_chart_is(host, "program", sum))
            beo_shell_send(host, "program", file->data, file->length);
        BEO_ASK(host, "program_libraries", libraries);
    }
    size_t count;
    struct beo_patient **nodes = beo_doctor_nodes(doctor, BEO_BLINDS, &count);
    if (count && doctor->workdir && strcmp(strrchr(doctor->program_path, '/'), "/hpcc") == 0)
        BEO_ASK(nodes[0], "find_input", doctor->workdir, "hpccinf.txt");
    free(nodes);
    if (!beo_doctor_expects(doctor, "program"))
        beo_doctor_note(doctor, "no node has %s; beo run sends it, and mpirun does not",
                        doctor->program_path);
    free(libraries);
    free(sum);
}

static void ask_names(const struct beo_doctor *doctor, struct beo_patient *node)
{
    struct beo_list names = {0};
    for (size_t i = 0; i < node->looked_up_count; i++) {
        const char *name = beo_doctor_public_name(doctor, node->looked_up[i]);
        if (beo_node_name_valid(name) && !beo_list_has(&names, name))
            beo_list_add(&names, name);
    }
    if (names.count)
        BEO_ASK_WITH(node, &names, "resolve", beo_doctor_limit(doctor).text);
    beo_list_free(&names);
}

static void note_known_names(const struct beo_doctor *doctor, const struct beo_patient *node)
{
    for (size_t i = 0; i < node->looked_up_count; i++) {
        struct beo_patient *other = node->looked_up[i];
        const char *address = beo_chart_of(node, "name", beo_doctor_public_name(doctor, other));
        if (other != node && address && *address && !beo_text_starts(address, "127.") &&
            !beo_chart(other, "known_to_peers"))
            beo_chart_add(other, "known_to_peers", "yes");
    }
}

/* Each node looks up the launch host, itself, and the nodes that follow it. */
static void resolve_names(struct beo_doctor *doctor)
{
    size_t count;
    struct beo_patient **nodes = beo_doctor_nodes(doctor, BEO_BLINDS, &count);
    for (size_t i = 0; i < count; i++) {
        struct beo_patient *node = nodes[i];
        if (!node->session)
            continue;
        *BEO_APPEND(node->looked_up, node->looked_up_count) = doctor->launcher;
        for (size_t j = 0; j < count && j < NAMES_TRIED; j++) {
            struct beo_patient *other = nodes[(i + j) % count];
            if (other->session && other != doctor->launcher && !beo_chart(other, "same_as"))
                *BEO_APPEND(node->looked_up, node->looked_up_count) = other;
        }
        ask_names(doctor, node);
    }
    beo_shells_wait(doctor);
    for (size_t i = 0; i < count; i++)
        note_known_names(doctor, nodes[i]);
    free(nodes);
}

static void note_twins(const struct beo_doctor *doctor)
{
    struct beo_names machines = {0};
    struct beo_list first_names = {0};
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS) {
        if (!host->runs_ranks || !beo_chart(host, "machine"))
            continue;
        size_t at = beo_names_add(&machines, beo_chart(host, "machine"));
        if (at < first_names.count)
            beo_chart_add(host, "same_as", first_names.items[at]);
        else
            beo_list_add(&first_names, host->name);
    }
    beo_list_free(&first_names);
    beo_names_free(&machines);
}

static void inspect_slurm(struct beo_doctor *doctor)
{
    struct beo_patient *launcher = doctor->launcher;
    if (!beo_chart(launcher, "slurm"))
        return;
    struct beo_seconds limit = beo_doctor_limit(doctor);
    const char *enforce = beo_chart(launcher, "slurm:accountingstorageenforce");
    if (enforce && strcmp(enforce, "none") != 0 && strcmp(enforce, "0") != 0)
        BEO_ASK(launcher, "association", limit.text);
    BEO_ASK(launcher, "munge_encode", limit.text);
    beo_shells_wait(doctor);
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS)
        if (*beo_chart_text(launcher, "credential") && beo_chart(host, "slurm"))
            BEO_ASK(host, "munge_decode", limit.text, beo_chart(launcher, "credential"));
    beo_shells_wait(doctor);
}

static void add_label(struct beo_patient *host)
{
    char *label = beo_strndup(host->name, strcspn(host->name, "."));
    if (!beo_address_parse(host->name, NULL))
        beo_chart_add(host, "label", label);
    free(label);
}

void beo_examine_setup(struct beo_doctor *doctor)
{
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS) {
        BEO_ASK(host, "look");
        BEO_ASK(host, "slurm");
        if (doctor->workdir && host->runs_ranks)
            BEO_ASK(host, "folder", doctor->workdir);
        use_installed_agent(doctor, host);
        add_label(host);
    }
    if (!doctor->without_mpi && doctor->launcher->worst < BEO_BLINDS)
        describe_mpi(doctor);
    beo_shells_wait(doctor);
    note_twins(doctor);
    lend_agents(doctor);
    BEO_EACH_PATIENT (host, doctor, BEO_BLINDS)
        beo_chart_take_facts(host);
    inspect_mpi(doctor);
    if (doctor->program)
        inspect_program(doctor);
    resolve_names(doctor);
    inspect_slurm(doctor);
}
