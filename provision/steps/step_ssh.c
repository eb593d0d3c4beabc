/* How ssh on the launch host and the head finds and trusts the nodes. */
#include "common/template.h"
#include "provision/steps/steps.h"

#include <inttypes.h>
#include <string.h>

struct texts {
    struct beo_buffer known_hosts;
    struct beo_buffer hosts;  /* a Host block for each node */
    struct beo_buffer names;  /* " n1 10.0.0.1 n2 ..." */
    struct beo_buffer others; /* the same, negated */
    struct beo_buffer ports;  /* a Host block for each node on an unusual port */
};

static void add_member(struct texts *texts, const struct beo_member *member)
{
    struct beo_names aliases = {0};
    beo_names_add(&aliases, member->name);
    beo_names_add(&aliases, member->host);
    beo_names_add(&aliases, member->address);
    size_t first = texts->names.length;
    beo_buffer_puts(&texts->known_hosts, member->name);
    for (size_t i = 0; i < aliases.count; i++) {
        beo_buffer_printf(&texts->names, " %s", aliases.items[i]);
        beo_buffer_printf(&texts->others, " !%s", aliases.items[i]);
        if (member->ssh_port != 22)
            beo_buffer_printf(&texts->known_hosts, ",[%s]:%" PRId64, aliases.items[i],
                              member->ssh_port);
        else if (i > 0)
            beo_buffer_printf(&texts->known_hosts, ",%s", aliases.items[i]);
    }
    beo_buffer_printf(&texts->known_hosts, " %s\n", member->host_key);
    beo_buffer_printf(&texts->hosts, "Host%s\n  HostName %s\n  Port %" PRId64 "\n",
                      texts->names.data + first, member->address, member->ssh_port);
    if (member->ssh_port != 22)
        beo_buffer_printf(&texts->ports, "Host%s\n  Port %" PRId64 "\n", texts->names.data + first,
                          member->ssh_port);
    beo_names_free(&aliases);
}

static void write_ssh(const struct beo_machine *machine, struct beo_buffer *script)
{
    const struct beo_plan *plan = machine->plan;
    if (machine != plan->head && machine != plan->launch)
        return;
    struct texts texts = {0};
    for (size_t i = 0; i < plan->cluster->node_count; i++)
        if (plan->members[i])
            add_member(&texts, plan->members[i]);
    const char *login = plan->inventory->only_login;
    char *user = login ? beo_format("  User %s\n", login) : beo_strdup("");
    const char *pairs[] = {
        "CLUSTER", plan->places->cluster,
        "BASE",    beo_machine_text(machine, "base"),
        "HOSTS",   beo_buffer_text(&texts.hosts),
        "NAMES",   beo_buffer_text(&texts.names),
        "OTHERS",  beo_buffer_text(&texts.others),
        "PORTS",   beo_buffer_text(&texts.ports),
        "USER",    user,
        NULL,
    };
    char *for_launchers = beo_template_fill("steps/ssh_config.launchers", pairs);
    char *for_people = beo_template_fill("steps/ssh_config.people", pairs);
    BEO_CALL(script, "ssh_client", beo_buffer_text(&texts.known_hosts), for_launchers, for_people);
    free(for_people);
    free(for_launchers);
    free(user);
    beo_buffer_free(&texts.known_hosts);
    beo_buffer_free(&texts.hosts);
    beo_buffer_free(&texts.names);
    beo_buffer_free(&texts.others);
    beo_buffer_free(&texts.ports);
}

const struct beo_step beo_step_ssh = {
    .name = "ssh",
    .doing = "setting up ssh",
    .templates = "steps/ssh.sh",
    .write = write_ssh,
};
