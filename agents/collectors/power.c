/* Energy from RAPL: the packages and their memory. Other zones lie inside those or around them. */
#include "agents/collector.h"
#include "common/counter.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

#define FOLDER "sys/class/powercap"

struct zone {
    char path[80];
    struct beo_held file;
    uint64_t range;
    uint64_t energy;
};

struct power {
    struct zone *zones;
    size_t count;
    uint64_t survey_ms;
    uint64_t read_ms;
};

/* The counters are for root alone, so they are opened before the agent gives root up. */
static void open_power(void *state, int root)
{
    struct power *power = state;
    struct beo_buffer text = {0};
    /* Not intel-rapl-mmio, which shows the same package again. */
    struct beo_list names = beo_source_list(root, "intel-rapl:", FOLDER);
    for (size_t i = 0; i < names.count; i++) {
        struct beo_word name = beo_source_word(root, FOLDER "/%s/name", names.items[i]);
        if (!beo_text_starts(name.text, "package") && strcmp(name.text, "dram") != 0)
            continue;
        struct zone *zone = BEO_APPEND(power->zones, power->count);
        snprintf(zone->path, sizeof zone->path, FOLDER "/%s/energy_uj", names.items[i]);
        zone->range = beo_source_number(root, FOLDER "/%s/max_energy_range_uj", names.items[i]);
        zone->energy = BEO_UNKNOWN;
        beo_held_read(&zone->file, root, zone->path, &text);
    }
    beo_list_free(&names);
    beo_buffer_free(&text);
}

static void read_power(void *state, struct beo_reading *reading)
{
    struct power *power = state;
    if (power->count == 0 && beo_period_due(&power->survey_ms, reading->now_ms, BEO_SURVEY_MS))
        open_power(power, reading->root);
    if (power->count == 0)
        return;
    uint64_t elapsed_ms = reading->now_ms - power->read_ms;
    power->read_ms = reading->now_ms;
    uint64_t sum = 0;
    for (size_t i = 0; i < power->count; i++) {
        struct zone *zone = &power->zones[i];
        const char *text = beo_held_read(&zone->file, reading->root, zone->path, reading->text);
        if (!zone->file.open)
            snprintf(reading->note, sizeof reading->note,
                     "only root may open the RAPL counters; start the agent as root");
        uint64_t energy = beo_scan_field(text, "");
        sum =
            beo_counter_add(sum, beo_counter_energy(zone->energy, energy, zone->range, elapsed_ms));
        zone->energy = energy;
    }
    /* A virtual machine may show zones that never count. */
    reading->sample->raw[BEO_RAW_ENERGY_UJ] = sum ? sum : BEO_UNKNOWN;
    reading->sample->raw[BEO_RAW_ENERGY_MS] = elapsed_ms;
}

static void close_power(void *state)
{
    struct power *power = state;
    for (size_t i = 0; i < power->count; i++)
        beo_held_close(&power->zones[i].file);
    free(power->zones);
}

const struct beo_collector beo_collector_power = {"power", sizeof(struct power), read_power,
                                                  open_power, close_power};
