/* plan_changes.c - the requests that stage, check and land what plan.c has decided. */
#include "provision/broadcast/plan.h"

#include "common/text.h"
#include "provision/broadcast/calls.h"
#include "provision/broadcast/records.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Whether the entry is renamed itself, and does not come along inside a new folder. */
static bool is_renamed(const struct beo_copy_plan *plan, size_t index)
{
    return plan->places[index] == plan->manifest->entries[index].depth + 1;
}

/* The path of an entry's folder, with a final slash. The caller frees it. */
static char *folder_of(const struct beo_copy_plan *plan, size_t index)
{
    struct beo_buffer path = {0};
    beo_buffer_puts(&path, BEO_RECORD_MARK);
    beo_layout_path(&path, &plan->layout, &plan->manifest->entries[index], BEO_PLACE_FINAL);
    strrchr(path.data, '/')[1] = '\0';
    return beo_buffer_take(&path);
}

/* Five digits, or GNU chmod would keep a folder's set-group-id bit. */
static void add_mode(struct beo_calls *calls, const struct beo_copy_plan *plan, size_t index,
                     beo_place place, mode_t mode)
{
    char command[32];
    snprintf(command, sizeof command, "set_mode %05o", mode & ALLPERMS);
    beo_copy_plan_word(beo_calls_add(calls, command), plan, index, place);
}

static void list_stages(const struct beo_copy_plan *plan, struct beo_names *stages)
{
    for (size_t i = 0; i < plan->manifest->count; i++) {
        if (!is_renamed(plan, i))
            continue;
        char *folder = folder_of(plan, i), *stage = beo_format("%s%s", folder, plan->layout.stage);
        beo_names_add(stages, stage);
        free(stage);
        free(folder);
    }
}

static void add_paths(struct beo_calls *calls, const char *command, char *const *paths,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        beo_text_quote(beo_calls_add(calls, command), paths[i]);
}

static void flush_for_exit(struct beo_calls *calls, struct beo_buffer *request)
{
    struct beo_buffer undo = {0};
    beo_calls_flush(calls, &undo);
    if (undo.length > 0) {
        beo_buffer_set_length(&undo, undo.length - strlen("; "));
        beo_buffer_puts(request, "at_exit ");
        beo_text_quote(request, undo.data);
        beo_buffer_puts(request, "; ");
    }
    beo_buffer_free(&undo);
}

/* Read-only folders are opened for as long as the copy lasts. */
static void ask_unlocking(const struct beo_copy_plan *plan, struct beo_buffer *request)
{
    struct beo_calls now = {0}, later = {0};
    for (size_t i = 0; i < plan->manifest->count; i++) {
        mode_t mode = plan->found[i].mode;
        if (plan->uid != 0 && plan->folders[i] && mode && !(mode & S_IWUSR)) {
            add_mode(&now, plan, i, BEO_PLACE_FINAL, mode | S_IWUSR);
            add_mode(&later, plan, i, BEO_PLACE_FINAL, mode);
        }
    }
    flush_for_exit(&later, request);
    beo_calls_flush(&now, request);
}

/* A stage is discarded only by the node that made it. The first is made alone: of several nodes
 * that share a disk, that lets exactly one go on. */
void beo_copy_plan_ask_staging(struct beo_copy_plan *plan, struct beo_buffer *request)
{
    struct beo_names stages = {0};
    struct beo_calls calls = {0};
    list_stages(plan, &stages);
    if (stages.count > 0) {
        plan->first_stage = beo_strdup(stages.items[0]);
        ask_unlocking(plan, request);
    }
    for (size_t from = 0, count = 1; from < stages.count; from += count, count = stages.count - 1) {
        add_paths(&calls, "discard_empty", stages.items + from, from > 0 ? count : 0);
        flush_for_exit(&calls, request);
        add_paths(&calls, "stage", stages.items + from, count);
        beo_calls_flush(&calls, request);
        add_paths(&calls, "discard", stages.items + from, count);
        flush_for_exit(&calls, request);
    }
    beo_names_free(&stages);
}

static bool is_checked(const struct beo_copy_plan *plan, size_t index)
{
    return plan->places[index] && beo_entry_has_content(&plan->manifest->entries[index]);
}

void beo_copy_plan_ask_checksums(const struct beo_copy_plan *plan, struct beo_buffer *request)
{
    struct beo_calls calls = {0};
    for (size_t i = 0; i < plan->manifest->count; i++)
        if (is_checked(plan, i))
            beo_copy_plan_word(beo_calls_add(&calls, "check"), plan, i, plan->places[i]);
    beo_calls_flush(&calls, request);
}

int beo_copy_plan_take_checksums(const struct beo_copy_plan *plan, char *reply,
                                 struct beo_error *err)
{
    for (size_t i = 0; i < plan->manifest->count; i++) {
        const struct beo_entry *entry = &plan->manifest->entries[i];
        if (!is_checked(plan, i))
            continue;
        struct beo_record record;
        char expected[40];
        snprintf(expected, sizeof expected, "%" PRIu32 " %" PRIu64 " ", entry->cksum, entry->size);
        if (!beo_record_next(&reply, &record) || strcmp(record.fields, expected) != 0)
            return beo_fail(err,
                            "%s reads back damaged, so nothing was replaced; check the node's "
                            "disk and memory",
                            entry->name);
    }
    return 0;
}

static void ask_twins(const struct beo_copy_plan *plan, struct beo_buffer *request)
{
    for (size_t i = 0; i < plan->manifest->count; i++) {
        size_t twin = plan->manifest->entries[i].twin;
        if (twin == BEO_NOT_FOUND || !plan->places[i])
            continue;
        beo_buffer_puts(request, "twin ");
        beo_copy_plan_word(request, plan, twin, plan->places[twin]);
        beo_buffer_puts(request, " ");
        beo_copy_plan_word(request, plan, i, plan->places[i]);
        beo_buffer_puts(request, "; ");
    }
}

/* A file that root replaces keeps its owner, as it would if it were written in place. */
static bool keeps_owner(const struct beo_copy_plan *plan, size_t index)
{
    const struct beo_found *old = &plan->found[index];
    return plan->uid == 0 && plan->places[index] && S_ISREG(old->mode) && (old->uid || old->gid);
}

static void ask_adjustments(const struct beo_copy_plan *plan, struct beo_buffer *request)
{
    struct beo_calls owners = {0}, calls = {0};
    char command[48];
    for (size_t i = 0; i < plan->manifest->count; i++) {
        const struct beo_entry *entry = &plan->manifest->entries[i];
        if (!beo_entry_has_content(entry))
            continue;
        if (keeps_owner(plan, i)) {
            snprintf(command, sizeof command, "set_owner %" PRIu32 ":%" PRIu32, plan->found[i].uid,
                     plan->found[i].gid);
            beo_copy_plan_word(beo_calls_add(&owners, command), plan, i, plan->places[i]);
            if (entry->mode & (S_ISUID | S_ISGID)) /* chown clears them */
                add_mode(&calls, plan, i, plan->places[i], entry->mode);
        }
        if (!plan->places[i] && beo_copy_plan_wrong_mode(plan, i))
            add_mode(&calls, plan, i, BEO_PLACE_FINAL, entry->mode);
        if (!plan->places[i] && beo_copy_plan_wrong_time(plan, i)) {
            snprintf(command, sizeof command, "set_time @%jd",
                     (intmax_t)(entry->mtime.tv_sec > 0 ? entry->mtime.tv_sec : 0));
            beo_copy_plan_word(beo_calls_add(&calls, command), plan, i, BEO_PLACE_FINAL);
        }
    }
    beo_calls_flush(&owners, request);
    beo_calls_flush(&calls, request);
}

void beo_copy_plan_ask_landing(const struct beo_copy_plan *plan, struct beo_buffer *request)
{
    struct beo_calls calls = {0};
    struct beo_buffer command = {0};
    ask_adjustments(plan, request);
    ask_twins(plan, request);
    for (size_t i = 0; i < plan->manifest->count; i++) {
        if (!is_renamed(plan, i))
            continue;
        char *folder = folder_of(plan, i);
        beo_buffer_puts(&command, "land ");
        beo_text_quote(&command, folder);
        beo_copy_plan_word(beo_calls_add(&calls, command.data), plan, i, plan->places[i]);
        beo_buffer_set_length(&command, 0);
        free(folder);
    }
    beo_calls_flush(&calls, request);
    if (plan->first_stage)
        beo_buffer_puts(request, "tidy; ");
    beo_buffer_free(&command);
}
