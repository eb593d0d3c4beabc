/* Installing the stacks, and the programs that prove them. */
#include "common/template.h"
#include "provision/mpi/stacks.h"
#include "provision/steps/steps.h"
#include "provision/steps/supply.h"

#include <string.h>

static void write_own_mpi(const struct beo_machine *machine, struct beo_buffer *script)
{
    if (machine == machine->plan->launch && machine->plan->stack_count)
        BEO_CALL(script, "remember_default_mpi");
}

const struct beo_step beo_step_own_mpi = {
    .name = "own_mpi",
    .doing = "looking for an MPI in use",
    .write = write_own_mpi,
};

/* The stack's own tree is number 0, and those that it needs follow. The caller frees the stamp. */
static const char *tree_of(const struct beo_planned_stack *stack, size_t number, char **stamp)
{
    if (!stack->prefix || number > stack->needed_trees.count)
        return NULL;
    const char *path = number ? stack->needed_trees.items[number - 1] : stack->prefix;
    *stamp = number ? beo_digest(path, strlen(path)) : beo_strdup(stack->stamp);
    return path;
}

static void write_trees(const struct beo_machine *machine, const struct beo_planned_stack *stack,
                        struct beo_buffer *script)
{
    char *stamp;
    const char *path;
    for (size_t number = 0; (path = tree_of(stack, number, &stamp)); number++) {
        char *from = machine->node ? beo_supply_incoming(machine, stamp)
                                   : beo_supply_cache(machine->plan, "%s", stamp);
        BEO_CALL(script, "tree", path, stamp, from);
        free(from);
        free(stamp);
    }
}

static void write_tools(const struct beo_machine *launch, const struct beo_planned_stack *stack,
                        struct beo_buffer *script)
{
    const struct beo_plan *plan = launch->plan;
    const char *base = beo_machine_text(launch, "base");
    char *settings = beo_launch_settings(plan, stack);
    BEO_CALL(script, "tools", stack->settings->kind, stack->prefix ? stack->prefix : "", settings);
    free(settings);

    char *folder = beo_format("%s/stacks/%s", base, stack->key);
    char *path = beo_format("%s/modulefile", folder);
    const char *pairs[] = {
        "NAME", stack->settings->name, "CLUSTER", plan->places->cluster, "STACK", folder, NULL};
    char *module = beo_template_fill("mpi/modulefile", pairs);
    BEO_CALL(script, "put", path, "644", module);
    free(module);
    free(path);
    free(folder);

    const struct beo_library *program;
    for (size_t i = 0; (program = beo_stack_program(plan, stack, i)); i++) {
        struct beo_list flags = {0};
        beo_library_flags(program, launch, stack, &flags);
        BEO_CALL_WITH(script, &flags, "compile", program->name, beo_template(program->source));
        beo_list_free(&flags);
    }
}

static void write_stacks(const struct beo_machine *machine, struct beo_buffer *script)
{
    const struct beo_plan *plan = machine->plan;
    for (size_t i = 0; beo_machine_needs_mpi(machine) && i < plan->stack_count; i++) {
        const struct beo_planned_stack *stack = &plan->stacks[i];
        BEO_CALL(script, "stack", stack->key);
        write_trees(machine, stack, script);
        if (!stack->prefix && !plan->in_homes && strcmp(stack->settings->kind, "openmpi") == 0) {
            char *parameters = beo_openmpi_parameters(plan, machine == plan->launch);
            BEO_CALL(script, "parameters", parameters);
            free(parameters);
        }
        if (machine == plan->launch)
            write_tools(machine, stack, script);
    }
    BEO_CALL(script, "keep"); /* outdated stacks go only once the new ones are proved */
}

static void order_stacks(struct beo_machine *machine, size_t step)
{
    const struct beo_plan *plan = machine->plan;
    for (size_t i = 0; i < plan->stack_count; i++) {
        const struct beo_planned_stack *stack = &plan->stacks[i];
        char *stamp;
        const char *path;
        for (size_t number = 0; (path = tree_of(stack, number, &stamp)); number++, free(stamp)) {
            if (!beo_machine_value(machine, "lacks:%s", stamp))
                continue;
            struct beo_supply *supply = beo_supply_order(machine, step, stamp);
            if (supply->folder)
                continue;
            bool on_head = stack->settings->prefix;
            supply->title = beo_strdup(stack->settings->name);
            supply->folder = on_head ? beo_strdup(path) : beo_supply_cache(plan, "%s", stamp);
            supply->make = on_head ? NULL : beo_stack_build;
            supply->context = stack;
        }
    }
}

const struct beo_step beo_step_stacks = {
    .name = "stacks",
    .doing = "installing MPI",
    .templates = "mpi/stack.sh",
    .write = write_stacks,
    .packages = beo_stacks_packages,
    .order = order_stacks,
};

static void write_programs(const struct beo_machine *machine, struct beo_buffer *script)
{
    const struct beo_plan *plan = machine->plan;
    bool wanted = machine != plan->launch && beo_machine_needs_mpi(machine);
    for (size_t i = 0; wanted && i < plan->stack_count; i++) {
        const struct beo_planned_stack *stack = &plan->stacks[i];
        BEO_CALL(script, "stack", stack->key);
        const struct beo_library *program;
        for (size_t j = 0; (program = beo_stack_program(plan, stack, j)); j++) {
            const char *code =
                beo_machine_value(plan->launch, "program:%s/%s", stack->key, program->name);
            BEO_CALL(script, "program", program->name, code ? code : "");
        }
    }
    BEO_CALL(script, "keep");
}

const struct beo_step beo_step_programs = {
    .name = "programs",
    .doing = "copying the proof job",
    .waits = BEO_WAIT_FOR_LAUNCH,
    .write = write_programs,
};
