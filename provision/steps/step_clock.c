/* munge refuses a message from a clock that is minutes off, and make misjudges shared files. */
#include "common/template.h"
#include "provision/steps/packages.h"
#include "provision/steps/steps.h"

#include <string.h>

static bool follows(const struct beo_machine *node)
{
    const struct beo_plan *plan = node->plan;
    return beo_cluster_needs_one_clock(plan->cluster) && !plan->in_homes &&
           beo_machine_stands_alone(node) && strcmp(beo_machine_text(node, "clock"), "adrift") == 0;
}

static bool takes_part(const struct beo_machine *machine)
{
    if (machine->node)
        return follows(machine);
    /* ntpd serves the time as it is. */
    if (strcmp(beo_machine_text(machine, "clock_daemon"), "ntpd") == 0)
        return false;
    BEO_EACH_NODE (node, machine->plan)
        if (follows(node))
            return true;
    return false;
}

static void list_packages(const struct beo_machine *machine, struct beo_list *names)
{
    if (takes_part(machine) && strcmp(beo_machine_text(machine, "clock_daemon"), "timesyncd") != 0)
        beo_packages_add(names, machine, "chrony", "chrony");
}

static void write_server(const struct beo_machine *head, struct beo_buffer *script)
{
    const struct beo_plan *plan = head->plan;
    struct beo_buffer lines = {0};
    beo_buffer_printf(&lines, "bindaddress %s\nlocal stratum 10\n", plan->inventory->head_address);
    for (size_t i = 0; i < plan->cluster->node_count; i++)
        if (plan->members[i])
            beo_buffer_printf(&lines, "allow %s\n", plan->members[i]->address);
    const char *pairs[] = {"CLUSTER", plan->places->cluster, "OWN", beo_machine_text(head, "own"),
                           NULL};
    char *unit = beo_template_fill("steps/time.service", pairs);
    BEO_CALL(script, "serve_time", beo_machine_text(head, "clock_daemon"), lines.data, unit);
    free(unit);
    beo_buffer_free(&lines);
}

static void write_clock(const struct beo_machine *machine, struct beo_buffer *script)
{
    const struct beo_plan *plan = machine->plan;
    if (takes_part(machine) && machine->node)
        BEO_CALL(script, "follow_head", beo_machine_text(machine, "clock_daemon"),
                 plan->inventory->head_address);
    else if (takes_part(machine))
        write_server(machine, script);
    else if (!machine->node && beo_cluster_needs_one_clock(plan->cluster))
        BEO_CALL(script, "keep"); /* for nodes that are away now */
}

const struct beo_step beo_step_clock = {
    .name = "clock",
    .doing = "setting up the clock",
    .templates = "steps/clock.sh",
    .write = write_clock,
    .packages = list_packages,
};
