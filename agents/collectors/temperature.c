/* Temperature: the hottest CPU package, or else the hottest thermal zone. Detail lists the rest. */
#include "agents/collector.h"
#include "common/text.h"
#include "common/units.h"

#include <stdio.h>
#include <string.h>

#define HWMON "sys/class/hwmon"
#define THERMAL "sys/class/thermal"
#define SLOW_SECONDS 0.05
#define SLOW_PERIOD_MS 60000
#define SURVEY_MS 600000
#define SENSORS_MAX 256

/* Only sensors of the best rank that a node has are read for its temperature. */
enum rank {
    OTHER,
    ZONE,
    CPU_PART,
    CPU_PACKAGE,
    CPU_DIE /* AMD's Tdie, which is Tctl without the offset meant for fans */
};

static const char cpu_chips[] =
    " coretemp k8temp k10temp zenpower via_cputemp cpu_thermal soc_thermal ";
/* Reading these disturbs the drive, or keeps it from sleeping. */
static const char drive_chips[] = " nvme drivetemp ";

struct sensor {
    char path[80];
    char chip[32];
    char label[32];
    enum rank rank;
    struct beo_held file;
    uint64_t millikelvin;
    uint64_t rest_until_ms;
};

struct temperature {
    struct sensor *sensors;
    size_t count;
    enum rank best;
    uint64_t survey_ms;
};

static bool listed(const char *list, const char *name)
{
    char key[40];
    snprintf(key, sizeof key, " %.32s ", name);
    return strstr(list, key) != NULL;
}

static void add_sensor(struct temperature *temperature, const char *folder, const char *file,
                       const char *chip, const char *label, enum rank rank)
{
    if (temperature->count == SENSORS_MAX)
        return;
    struct sensor *sensor = BEO_APPEND(temperature->sensors, temperature->count);
    snprintf(sensor->path, sizeof sensor->path, "%.55s/%.20s", folder, file);
    snprintf(sensor->chip, sizeof sensor->chip, "%.31s", chip);
    snprintf(sensor->label, sizeof sensor->label, "%.31s", label);
    sensor->rank = rank;
    if (rank > temperature->best)
        temperature->best = rank;
}

static enum rank rank_of(const char *chip, const char *label)
{
    if (!listed(cpu_chips, chip))
        return OTHER;
    if (strcmp(label, "Tdie") == 0)
        return CPU_DIE;
    bool package = beo_text_starts(label, "Package") || beo_text_starts(label, "Physical") ||
                   strcmp(label, "Tctl") == 0;
    return package ? CPU_PACKAGE : CPU_PART;
}

static void add_chip(struct temperature *temperature, int root, const char *folder, bool all)
{
    struct beo_word chip = beo_source_word(root, "%s/name", folder);
    if (listed(drive_chips, chip.text) || (!all && !listed(cpu_chips, chip.text)))
        return;
    struct beo_list files = beo_source_list(root, "temp", "%s", folder);
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.items[i];
        int stem = (int)strcspn(file, "_");
        if (strcmp(file + stem, "_input") != 0)
            continue;
        struct beo_word label = beo_source_word(root, "%s/%.*s_label", folder, stem, file);
        if (!label.text[0])
            snprintf(label.text, sizeof label.text, "%.*s", stem, file);
        add_sensor(temperature, folder, file, chip.text[0] ? chip.text : strrchr(folder, '/') + 1,
                   label.text, rank_of(chip.text, label.text));
    }
    beo_list_free(&files);
}

static void close_temperature(void *state)
{
    struct temperature *temperature = state;
    for (size_t i = 0; i < temperature->count; i++)
        beo_held_close(&temperature->sensors[i].file);
    free(temperature->sensors);
    *temperature = (struct temperature){.survey_ms = temperature->survey_ms};
}

static void survey(struct temperature *temperature, int root, bool all)
{
    close_temperature(temperature);
    char folder[56];
    struct beo_list names = beo_source_list(root, "hwmon", HWMON);
    for (size_t i = 0; i < names.count; i++) {
        snprintf(folder, sizeof folder, HWMON "/%s", names.items[i]);
        add_chip(temperature, root, folder, all);
    }
    beo_list_free(&names);
    names = beo_source_list(root, "thermal_zone", THERMAL);
    for (size_t i = 0; i < names.count; i++) {
        snprintf(folder, sizeof folder, THERMAL "/%s", names.items[i]);
        struct beo_word type = beo_source_word(root, "%s/type", folder);
        add_sensor(temperature, folder, "temp", names.items[i], type.text, ZONE);
    }
    beo_list_free(&names);
}

static void read_sensor(struct sensor *sensor, struct beo_reading *reading)
{
    if (reading->now_ms < sensor->rest_until_ms)
        return;
    double start = beo_monotonic_seconds();
    const char *text = beo_held_read(&sensor->file, reading->root, sensor->path, reading->text);
    if (beo_monotonic_seconds() - start > SLOW_SECONDS)
        sensor->rest_until_ms = reading->now_ms + SLOW_PERIOD_MS;
    bool negative = text && text[0] == '-';
    uint64_t size = beo_scan_field(text, negative ? "-" : "");
    /* Unconnected inputs read -128, 255 or absolute zero. */
    if (size > (negative ? 100000U : 200000U))
        sensor->millikelvin = BEO_UNKNOWN;
    else
        sensor->millikelvin = negative ? BEO_ZERO_CELSIUS - size : BEO_ZERO_CELSIUS + size;
}

static void read_temperature(void *state, struct beo_reading *reading)
{
    struct temperature *temperature = state;
    /* Drivers may load after the agent starts, so a node with no sensor looks more often. */
    if (beo_period_due(&temperature->survey_ms, reading->now_ms,
                       temperature->best > ZONE ? SURVEY_MS : BEO_SURVEY_MS))
        survey(temperature, reading->root, reading->detail != NULL);
    uint64_t *hottest = &reading->sample->raw[BEO_RAW_MILLIKELVIN];
    for (size_t i = 0; i < temperature->count; i++) {
        struct sensor *sensor = &temperature->sensors[i];
        if (!reading->detail && sensor->rank != temperature->best)
            continue;
        read_sensor(sensor, reading);
        if (sensor->millikelvin == BEO_UNKNOWN)
            continue;
        if (reading->detail)
            beo_detail_add(reading->detail, BEO_DETAIL_SENSOR, sensor->chip, sensor->label)
                ->values[0] = ((double)sensor->millikelvin - BEO_ZERO_CELSIUS) / 1000;
        else if (*hottest == BEO_UNKNOWN || sensor->millikelvin > *hottest)
            *hottest = sensor->millikelvin;
    }
}

const struct beo_collector beo_collector_temperature = {
    "temperature", sizeof(struct temperature), read_temperature, .close = close_temperature};
