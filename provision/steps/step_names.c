/* Who a node is, and what every machine calls the others. */
#include "provision/steps/steps.h"

#include <string.h>

static void write_identity(const struct beo_machine *machine, struct beo_buffer *script)
{
    if (machine->node)
        BEO_CALL(script, "identity", machine->id);
    else
        BEO_CALL(script, "head_identity", machine->plan->places->state);
}

const struct beo_step beo_step_identity = {
    .name = "identity",
    .doing = "giving the node an id",
    .templates = "steps/identity.sh",
    .write = write_identity,
};

static void add_line(struct beo_buffer *lines, const char *address, const char *hostname,
                     const char *name)
{
    beo_buffer_printf(lines, "%s %s", address, hostname ? hostname : name);
    int label = hostname ? (int)strcspn(hostname, ".") : 0;
    if (hostname && hostname[label] && (strncmp(name, hostname, (size_t)label) != 0 || name[label]))
        beo_buffer_printf(lines, " %.*s", label, hostname);
    if (hostname && strcmp(hostname, name) != 0)
        beo_buffer_printf(lines, " %s", name);
    beo_buffer_puts(lines, "\n");
}

/* A name that the head resolves by itself stays out of its block, where it would go stale and then
 * hide the right address from the next bootstrap. */
static void add_head_lines(const struct beo_plan *plan, struct beo_buffer *lines)
{
    for (size_t i = 0; i < plan->cluster->node_count; i++)
        if (plan->members[i] && plan->members[i]->named_by_beo)
            add_line(lines, plan->members[i]->address, NULL, plan->members[i]->name);
}

/* A node's own line decides what `hostname -f` says there, which mail and Kerberos rely on. */
static const char *full_name(const struct beo_machine *node)
{
    const char *full = beo_machine_text(node, "full_name");
    const char *hostname = node->member->hostname;
    bool extends_it = hostname && !strchr(hostname, '.') && beo_node_name_valid(full) &&
                      strncmp(full, hostname, strlen(hostname)) == 0 &&
                      full[strlen(hostname)] == '.';
    return extends_it ? full : hostname;
}

static void write_names(const struct beo_machine *machine, struct beo_buffer *script)
{
    const struct beo_plan *plan = machine->plan;
    if (plan->in_homes || !beo_machine_stands_alone(machine))
        return;
    struct beo_buffer lines = {0};
    if (machine->node) {
        const char *head = plan->inventory->head_name;
        add_line(&lines, plan->inventory->head_address, head, head);
        for (size_t i = 0; i < plan->cluster->node_count; i++) {
            const struct beo_member *member = plan->members[i];
            if (member)
                add_line(&lines, member->address,
                         member == machine->member ? full_name(machine) : member->hostname,
                         member->name);
        }
    } else {
        add_head_lines(plan, &lines);
    }
    if (lines.length)
        BEO_CALL(script, "names", lines.data);
    beo_buffer_free(&lines);
}

const struct beo_step beo_step_names = {
    .name = "names",
    .doing = "writing names",
    .templates = "steps/names.sh",
    .write = write_names,
};

static void write_hostname(const struct beo_machine *machine, struct beo_buffer *script)
{
    if (machine->node)
        BEO_CALL(script, "rename_host", machine->hostname);
}

const struct beo_step beo_step_hostname = {
    .name = "hostname",
    .doing = "renaming the node",
    .templates = "steps/hostname.sh",
    .write = write_hostname,
};
