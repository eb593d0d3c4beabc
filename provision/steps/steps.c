#include "provision/steps/steps.h"

#include "provision/steps/decide.h"

#include <string.h>

/* In the order of their work. */
// clang-format off
#define STEPS(ROW) \
    ROW(identity) \
    ROW(names) \
    ROW(hostname) \
    ROW(accounts) \
    ROW(job_keys) \
    ROW(ssh) \
    ROW(monitor) \
    ROW(agent) \
    ROW(login_key) \
    ROW(limits) \
    ROW(own_mpi) \
    ROW(packages) \
    ROW(clock) \
    ROW(exports) \
    ROW(mounts) \
    ROW(authorize) \
    ROW(stacks) \
    ROW(slurm_head) \
    ROW(programs) \
    ROW(slurm_node) \
    ROW(proof) \
    ROW(queue_proof) \
    ROW(machinefile) \
    ROW(default_mpi)
// clang-format on

#define DECLARE(name) extern const struct beo_step beo_step_##name;
#define ADDRESS(name) &beo_step_##name,

STEPS(DECLARE)
const struct beo_step *const beo_steps[] = {STEPS(ADDRESS)};
const size_t beo_step_count = BEO_COUNT(beo_steps);
_Static_assert(BEO_COUNT(beo_steps) <= BEO_MAX_STEPS, "raise BEO_MAX_STEPS");

size_t beo_step_index(const char *name)
{
    for (size_t i = 0; i < beo_step_count; i++)
        if (strcmp(beo_steps[i]->name, name) == 0)
            return i;
    return 0;
}

struct beo_task *beo_steps_task(struct beo_machine *machine, bool apply)
{
    struct beo_task *task = beo_task_create(machine);
    beo_buffer_printf(&task->script, "MODE=%s\n", apply ? "apply" : "check");
    beo_task_include(task, "steps/ledger.sh steps/files.sh steps/service.sh");
    for (size_t i = 0; i < beo_step_count; i++)
        if (beo_steps[i]->templates)
            beo_task_include(task, beo_steps[i]->templates);
    BEO_CALL(&task->script, "begin");
    return task;
}

bool beo_machine_stands_alone(const struct beo_machine *machine)
{
    return !machine->is_head;
}

bool beo_machine_needs_mpi(const struct beo_machine *machine)
{
    const struct beo_machine *launch = machine->plan->launch;
    return machine == launch || (machine->node && beo_same_platform(machine, launch) &&
                                 (beo_machine_stands_alone(machine) || launch->node));
}

const char *beo_machine_user(const struct beo_machine *machine, size_t index)
{
    const struct beo_plan *plan = machine->plan;
    return plan->in_homes ? beo_machine_text(machine, "login") : plan->users.items[index];
}
