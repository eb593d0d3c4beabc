/* What a machine says of itself. It goes into files on every other machine, so it is checked. */
#include "common/text.h"
#include "provision/steps/decide.h"

#include <string.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static bool only(const char *text, const char *allowed)
{
    return text && *text && strlen(text) < 256 && !text[strspn(text, allowed)];
}

static const char *fact_word(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return only(text, WORD) ? text : NULL;
}

int64_t beo_fact(const struct beo_machine *machine, const char *key)
{
    double value = json_number_value(json_object_get(machine->facts, key));
    return value > 0 && value < 9e18 ? (int64_t)value : 0;
}

static void read_interfaces(struct beo_machine *machine)
{
    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(machine->facts, "addresses"), i, item) {
        const char *name = json_string_value(json_object_get(item, "interface"));
        json_int_t prefix = json_integer_value(json_object_get(item, "prefix"));
        uint32_t address;
        if (only(name, WORD ":") && prefix > 0 && prefix <= 32 &&
            beo_address_parse(fact_word(item, "address"), &address))
            *BEO_APPEND(machine->interfaces, machine->interface_count) =
                (struct beo_nic){name, {address, (int)prefix}};
    }
}

void beo_read_facts(struct beo_machine *machine)
{
    machine->facts = json_loads(beo_machine_text(machine, "facts"), 0, NULL);
    if (!json_is_object(machine->facts)) {
        beo_machine_fail(machine, "beo-agent facts gave no facts; run it there to see why");
        return;
    }
    /* Launchers and service files paste these into commands without quoting them. */
    if (!only(beo_machine_text(machine, "base"), WORD "/@+") ||
        !only(beo_machine_text(machine, "own"), WORD "/@+") ||
        !only(beo_machine_text(machine, "login"), WORD "@") ||
        !only(beo_machine_text(machine, "arch"), WORD)) {
        beo_machine_fail(machine,
                         "the path %s, or the login's name, has blanks or special "
                         "characters, which MPI's launchers cannot pass on",
                         beo_machine_text(machine, "own"));
        return;
    }
    read_interfaces(machine);
    const char *system = fact_word(machine->facts, "os_id");
    const char *version = fact_word(machine->facts, "os_version");
    /* Red Hat's minor releases run each other's programs; Ubuntu's 24.04 and 24.10 do not. */
    const char *dot = version && !beo_text_equal(system, "ubuntu") ? strchr(version, '.') : NULL;
    int length = !version ? 0 : dot ? (int)(dot - version) : (int)strlen(version);
    machine->release = beo_format("%s%s%.*s", system ? system : "linux", version ? " " : "", length,
                                  version ? version : "");
}

bool beo_same_platform(const struct beo_machine *a, const struct beo_machine *b)
{
    return strcmp(beo_machine_text(a, "arch"), beo_machine_text(b, "arch")) == 0 &&
           strcmp(beo_machine_text(a, "base"), beo_machine_text(b, "base")) == 0 &&
           strcmp(a->release, b->release) == 0;
}
