/* What a plan did, for people and as JSON. */
#include "cli/converge.h"

#include "common/cluster_queues.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

static json_t *texts_json(const struct beo_list *texts)
{
    json_t *array = json_array();
    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(array, json_string(texts->items[i]));
    return array;
}

static json_t *machine_json(const struct beo_machine *machine)
{
    char *why = beo_strdup(machine->why ? machine->why : "stopped because another machine failed");
    json_t *object =
        json_pack("{ss sb ss? so so}", "name", machine->name, "ok", !machine->failed, "error",
                  machine->failed ? beo_text_clean(why, true) : NULL, "changes",
                  texts_json(&machine->changes), "notes", texts_json(&machine->notes));
    free(why);
    return object;
}

static void print_json(const struct beo_plan *plan)
{
    json_t *nodes = json_array();
    for (size_t i = 1; i < plan->machine_count; i++)
        json_array_append_new(nodes, machine_json(plan->machines[i]));
    bool proved = plan->applied && plan->stack_count && !plan->launch->failed;
    beo_cli_print_json(json_pack("{sb sb so so}", "dry_run", plan->dry_run, "proved", proved,
                                 "head", machine_json(plan->head), "nodes", nodes));
}

/* Lines that concern the same machines are printed together, under their folded names. */
static bool print_grouped(const struct beo_plan *plan, size_t offset, const char *before)
{
    struct beo_names lines = {0};
    struct beo_names *owners = NULL;
    size_t line_count = 0;
    for (size_t i = 0; i < plan->machine_count; i++) {
        const struct beo_list *list = (const void *)((const char *)plan->machines[i] + offset);
        for (size_t j = 0; j < list->count; j++) {
            size_t at = beo_names_add(&lines, list->items[j]);
            beo_names_add(at < line_count ? &owners[at] : BEO_APPEND(owners, line_count),
                          plan->machines[i]->name);
        }
    }
    struct beo_names headings = {0};
    size_t *heading_of = beo_alloc(line_count, sizeof *heading_of);
    for (size_t i = 0; i < line_count; i++) {
        char *folded = beo_nodeset_fold(owners[i].items, owners[i].count);
        heading_of[i] = beo_names_add(&headings, folded);
        free(folded);
        beo_names_free(&owners[i]);
    }
    for (size_t heading = 0; heading < headings.count; heading++) {
        printf("%s%s:\n", before, headings.items[heading]);
        for (size_t i = 0; i < line_count; i++)
            if (heading_of[i] == heading)
                printf("  %s\n", lines.items[i]);
    }
    free(heading_of);
    free(owners);
    beo_names_free(&headings);
    beo_names_free(&lines);
    return line_count > 0;
}

bool beo_converge_print_changes(const struct beo_converge *converge)
{
    const struct beo_plan *plan = &converge->plan;
    bool changed = false;
    if (converge->cli->json) {
        print_json(plan);
        return changed;
    }
    if (plan->dry_run || plan->applied || !plan->launch)
        changed = print_grouped(plan, offsetof(struct beo_machine, changes),
                                plan->dry_run ? "Would change on " : "Changed on ");
    print_grouped(plan, offsetof(struct beo_machine, notes), "Note on ");
    return changed;
}

static char *fold_nodes(const struct beo_plan *plan, bool failed)
{
    struct beo_list names = {0};
    for (size_t i = 1; i < plan->machine_count; i++)
        if (plan->machines[i]->failed == failed)
            beo_list_add(&names, plan->machines[i]->name);
    char *folded = beo_nodeset_fold(names.items, names.count);
    beo_list_free(&names);
    return folded;
}

static void print_next_steps(const struct beo_plan *plan, int64_t cores)
{
    const struct beo_stack *stack = beo_inventory_stack(plan->inventory, NULL);
    const char *name = plan->places->cluster;
    char *beo =
        strcmp(name, "default") == 0 ? beo_strdup("beo") : beo_format("beo --cluster %s", name);
    printf("\nNext:\n  %s top\n", beo);
    if (plan->cluster->queue_count)
        printf("  %s queues\n", beo);
    if (stack) {
        const char *other = beo_machine_value(plan->launch, "other_default");
        bool same = other && !stack->prefix && strcmp(stack->kind, "openmpi") == 0 &&
                    (strstr(other, "/usr/bin/orterun") || strstr(other, "openmpi"));
        printf("  %s run -n %" PRId64 " examples/pi.c\n", beo, cores);
        printf("or, as %s on %s:\n", plan->users.items[0],
               plan->launch->node ? plan->launch->name : "this machine");
        char *folder = other && !same ? beo_format("%s/", stack->bin) : beo_strdup("");
        printf("  %smpicc prog.c -o prog && %s copy -a prog \"$PWD/\"\n", folder, beo);
        printf("  %smpirun -machinefile %s/machinefile -np %" PRId64 " ./prog\n", folder,
               beo_machine_text(plan->launch, "base"), cores);
        if (*folder)
            printf("The default mpirun there stays %s, unless you type: %s mpi use %s\n", other,
                   beo, stack->name);
        free(folder);
    }
    printf("The cluster file is %s\n", plan->places->config);
    free(beo);
}

void beo_converge_print_summary(const struct beo_converge *converge, bool changed)
{
    const struct beo_plan *plan = &converge->plan;
    size_t ready = beo_plan_live_nodes(plan);
    char *good = fold_nodes(plan, false);
    char *bad = fold_nodes(plan, true);
    int64_t cores = 0;
    BEO_EACH_NODE (node, plan)
        cores += node->node->slots ? node->node->slots : node->member->cores;
    if (!changed && ready)
        printf("Nothing to change on %s.\n", good);
    else if (changed)
        putchar('\n');
    if (plan->dry_run && changed)
        puts("This was a dry run: nothing was changed.");
    for (size_t i = 0; plan->applied && ready && i < plan->inventory->stack_count; i++) {
        const struct beo_stack *stack = &plan->inventory->stacks[i];
        printf("The proof job passed on %zu node%s with %s %s.\n", ready, ready == 1 ? "" : "s",
               stack->name, stack->version ? stack->version : "");
    }
    for (size_t i = 0; ready && i < plan->cluster->queue_count; i++) {
        const char *queue = plan->cluster->queues[i].name;
        const char *count = beo_machine_value(plan->head, "queue_proved:%s", queue);
        if (count)
            printf("The sbatch job passed in the queue %s, on %s node%s.\n", queue, count,
                   strcmp(count, "1") == 0 ? "" : "s");
    }
    if (plan->applied && ready && changed) {
        printf("Ready: %s, with %" PRId64 " slots.\n", good, cores);
        print_next_steps(plan, cores);
    }
    if (*bad)
        beo_cli_say(0, "not ready: %s; mend what is named above, then run beo bootstrap again",
                    bad);
    free(bad);
    free(good);
}
