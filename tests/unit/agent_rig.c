#include "tests/unit/agent_rig.h"

#include "common/file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void rig_open(struct rig *rig)
{
    *rig = (struct rig){.root = open(".", O_PATH), .now_ms = RIG_START_MS, .wait_ms = 60000};
    rig->log = open_memstream(&rig->log_text, &rig->log_length);
    rig->sampler = beo_sampler_create(rig->root, "metrics.d", rig->log);
}

void rig_start(struct rig *rig)
{
    rig_open(rig);
    rig_step(rig, 0);
}

void rig_step(struct rig *rig, uint64_t elapsed_ms)
{
    struct beo_sample previous = rig->sample;
    rig->now_ms += elapsed_ms;
    rig->sample = *beo_sampler_take(rig->sampler, rig->now_ms, rig->wait_ms);
    beo_sample_values(previous.sequence ? &previous : NULL, &rig->sample, NAN, rig->values);
}

void rig_look(struct rig *rig, uint64_t elapsed_ms)
{
    rig->now_ms += elapsed_ms;
    beo_detail_free(&rig->detail);
    beo_sampler_detail(rig->sampler, rig->now_ms, rig->wait_ms, &rig->detail);
}

const struct beo_detail_row *rig_row(const struct rig *rig, enum beo_detail_kind kind,
                                     const char *name)
{
    for (size_t i = 0; i < rig->detail.count; i++)
        if (rig->detail.rows[i].kind == kind && strcmp(rig->detail.rows[i].name, name) == 0)
            return &rig->detail.rows[i];
    return NULL;
}

const char *rig_log(struct rig *rig)
{
    fflush(rig->log);
    return rig->log_text;
}

void rig_stop(struct rig *rig)
{
    beo_sampler_destroy(rig->sampler);
    beo_detail_free(&rig->detail);
    fclose(rig->log);
    free(rig->log_text);
    close(rig->root);
}

void rig_write(const char *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = beo_vformat(format, args);
    va_end(args);
    unit_write(path, text);
    free(text);
}

void rig_device(const char *folder, const char *name, bool physical)
{
    char *place = beo_format("sys/devices/%s/%s", physical ? "pci0000:00" : "virtual", name);
    char *target = beo_format("%s%s", strchr(folder, '/') ? "../.." : "..", place + strlen("sys"));
    char *parent = beo_format("sys/%s", folder);
    char *entry = beo_format("%s/%s", parent, name);
    CU_ASSERT_EQUAL(beo_file_make_folder(place, 0755, NULL), 0);
    CU_ASSERT_EQUAL(beo_file_make_folder(parent, 0755, NULL), 0);
    CU_ASSERT_EQUAL(symlink(target, entry), 0);
    free(entry);
    free(parent);
    free(target);
    free(place);
}

void rig_compare(double actual, double expected, const char *what, const char *file, unsigned line)
{
    bool same = isnan(expected) ? isnan(actual) : fabs(actual - expected) <= 1e-12 * fabs(expected);
    char text[200];
    snprintf(text, sizeof text, "%s is %.15g, not %.15g", what, actual, expected);
    CU_assertImplementation(same, line, text, file, "", CU_FALSE);
}
