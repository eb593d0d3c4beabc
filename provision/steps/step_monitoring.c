/* The monitor on the head, and an agent on each node. */
#include "common/agent.h"
#include "common/template.h"
#include "common/text.h"
#include "provision/steps/steps.h"

#include <libgen.h>
#include <stdio.h>

static char *unit_for(const struct beo_machine *machine, const char *template_name)
{
    const char *pairs[] = {
        "CLUSTER", machine->plan->places->cluster,     "OWN", beo_machine_text(machine, "own"),
        "USER",    beo_machine_text(machine, "login"), NULL,
    };
    return beo_template_fill(template_name, pairs);
}

static void write_monitor(const struct beo_machine *machine, struct beo_buffer *script)
{
    if (machine->node)
        return;
    const struct beo_places *places = machine->plan->places;
    char *state = beo_strdup(places->state);
    char *state_home = beo_format("XDG_STATE_HOME=%s", dirname(dirname(state)));
    char *beo = beo_program_path("beo");
    struct beo_buffer words = {0};
    beo_text_quote_all(&words, (const char *[]){state_home, beo, "--cluster", places->cluster,
                                                "--config", places->config, NULL});
    char *starter =
        beo_template_fill("steps/monitor.in", (const char *[]){"BEO", words.data, NULL});
    char *unit = unit_for(machine, "steps/monitor.service");
    BEO_CALL(script, "install_monitor", beo_machine_text(machine, "login"),
             machine->plan->monitor_runs ? "running" : "", starter, unit);
    free(unit);
    free(starter);
    beo_buffer_free(&words);
    free(beo);
    free(state_home);
    free(state);
}

const struct beo_step beo_step_monitor = {
    .name = "monitor",
    .doing = "starting the monitor",
    .templates = "steps/monitor.sh",
    .write = write_monitor,
};

static void write_agent(const struct beo_machine *machine, struct beo_buffer *script)
{
    if (!machine->node)
        return;
    const struct beo_plan *plan = machine->plan;
    struct beo_agent_config config = {.port = (uint16_t)plan->inventory->monitor_port};
    snprintf(config.id, sizeof config.id, "%s", machine->id);
    snprintf(config.address, sizeof config.address, "%s", plan->inventory->head_address);
    beo_agent_key(plan->master_key, machine->id, config.key);
    char *text = beo_agent_config_text(&config);
    char *unit = unit_for(machine, "steps/agent.service");
    BEO_CALL(script, "install_agent", machine->agent_digest, text, unit);
    free(unit);
    free(text);
}

/* It waits for the head, so that its first attempt finds the monitor. */
const struct beo_step beo_step_agent = {
    .name = "agent",
    .doing = "starting the agent",
    .templates = "steps/agent.sh",
    .waits = BEO_WAIT_FOR_KEY_MAKERS,
    .write = write_agent,
};
