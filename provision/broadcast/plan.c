/* plan.c - learn what a node has and decide what it gets. plan_changes.c carries that out. */
#include "provision/broadcast/plan.h"

#include "common/text.h"
#include "provision/broadcast/calls.h"
#include "provision/broadcast/records.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

void beo_copy_plan_free(struct beo_copy_plan *plan)
{
    free(plan->found);
    free(plan->places);
    free(plan->folders);
    free(plan->first_stage);
    *plan = (struct beo_copy_plan){0};
}

void beo_copy_plan_word(struct beo_buffer *out, const struct beo_copy_plan *plan, size_t index,
                        beo_place place)
{
    struct beo_buffer path = {0};
    beo_buffer_puts(&path, BEO_RECORD_MARK);
    beo_layout_path(&path, &plan->layout, &plan->manifest->entries[index], place);
    beo_text_quote(out, path.data);
    beo_buffer_free(&path);
}

/* The entry that goes by this name on the node. */
static size_t find_entry(const struct beo_copy_plan *plan, const char *name)
{
    const struct beo_names *names = &plan->manifest->names;
    if (!plan->layout.rename)
        return beo_names_find(names, name);
    char *original = beo_format("%s%s", names->items[0], name + strcspn(name, "/"));
    size_t index = beo_names_find(names, original);
    free(original);
    return index;
}

void beo_copy_plan_ask_status(struct beo_copy_plan *plan, bool below, struct beo_buffer *request)
{
    const struct beo_manifest *manifest = plan->manifest;
    struct beo_calls calls = {0};
    if (!plan->found)
        plan->found = beo_alloc(manifest->count + 1, sizeof *plan->found);
    for (size_t i = 0, top = 0; i < manifest->count; i++) {
        top = manifest->entries[i].depth == 0 ? i : top;
        if (below ? top != i && plan->found[top].mode : top == i)
            beo_copy_plan_word(beo_calls_add(&calls, "look"), plan, i, BEO_PLACE_FINAL);
    }
    beo_calls_flush(&calls, request);
}

static const char *kind_of(mode_t mode)
{
    return S_ISDIR(mode)   ? "a folder"
           : S_ISREG(mode) ? "a file"
           : S_ISLNK(mode) ? "a symbolic link"
                           : "a device, pipe or socket";
}

static bool can_replace(mode_t ours, mode_t theirs)
{
    return S_ISDIR(ours) ? S_ISDIR(theirs) : S_ISREG(theirs) || S_ISLNK(theirs);
}

int beo_copy_plan_take_status(struct beo_copy_plan *plan, char *reply, struct beo_error *err)
{
    for (struct beo_record record; beo_record_next(&reply, &record);) {
        size_t index = find_entry(plan, record.name);
        struct beo_found found = {0};
        uint64_t size;
        int64_t mtime;
        if (index == BEO_NOT_FOUND ||
            sscanf(record.fields,
                   "%" SCNx16 " %" SCNu64 " %" SCNd64 " %" SCNu32 " %" SCNu32 " %" SCNu64,
                   &found.mode, &size, &mtime, &found.uid, &found.gid, &found.inode) != 6)
            return beo_fail(err, "cannot make sense of what its stat printed");
        const struct beo_entry *entry = &plan->manifest->entries[index];
        if (!can_replace(entry->mode, found.mode))
            return beo_fail(err, "%s is %s there and %s here; move it away first", record.name,
                            kind_of(found.mode), kind_of(entry->mode));
        found.same_size = (found.mode & S_IFMT) == (entry->mode & S_IFMT) && size == entry->size;
        found.same_time = mtime == MAX(entry->mtime.tv_sec, 0);
        plan->found[index] = found;
    }
    return 0;
}

void beo_copy_plan_ask_digests(const struct beo_copy_plan *plan, struct beo_buffer *request)
{
    struct beo_calls calls = {0};
    for (size_t i = 0; i < plan->manifest->count; i++)
        if (plan->found[i].same_size && beo_entry_has_content(&plan->manifest->entries[i]))
            beo_copy_plan_word(beo_calls_add(&calls, "digest"), plan, i, BEO_PLACE_FINAL);
    beo_calls_flush(&calls, request);
}

void beo_copy_plan_take_digests(struct beo_copy_plan *plan, char *reply)
{
    for (struct beo_record record; beo_record_next(&reply, &record);) {
        size_t index = find_entry(plan, record.name);
        if (index == BEO_NOT_FOUND)
            continue;
        const struct beo_entry *entry = &plan->manifest->entries[index];
        char hex[2 * sizeof entry->sha256 + 1];
        sodium_bin2hex(hex, sizeof hex, entry->sha256, sizeof entry->sha256);
        plan->found[index].same_content = beo_text_starts(record.fields, hex);
    }
}

static bool might_be_same_link(const struct beo_copy_plan *plan, size_t index)
{
    return plan->found[index].same_size && plan->manifest->entries[index].target;
}

void beo_copy_plan_ask_targets(const struct beo_copy_plan *plan, struct beo_buffer *request)
{
    struct beo_calls calls = {0};
    for (size_t i = 0; i < plan->manifest->count; i++)
        if (might_be_same_link(plan, i))
            beo_copy_plan_word(beo_calls_add(&calls, "targets"), plan, i, BEO_PLACE_FINAL);
    beo_calls_flush(&calls, request);
}

/* Each target is as long as ours, so newlines in them do no harm. */
void beo_copy_plan_take_targets(struct beo_copy_plan *plan, const char *reply)
{
    for (size_t i = 0; i < plan->manifest->count; i++) {
        const struct beo_entry *entry = &plan->manifest->entries[i];
        size_t length = (size_t)entry->size;
        if (!might_be_same_link(plan, i))
            continue;
        if (strnlen(reply, length + 1) <= length || reply[length] != '\n')
            return;
        plan->found[i].same_content = memcmp(reply, entry->target, length) == 0;
        reply += length + 1;
    }
}

bool beo_copy_plan_owns(const struct beo_copy_plan *plan, size_t index)
{
    return plan->uid == 0 || plan->found[index].uid == plan->uid;
}

bool beo_copy_plan_wrong_mode(const struct beo_copy_plan *plan, size_t index)
{
    const struct beo_entry *entry = &plan->manifest->entries[index];
    return !entry->target && plan->found[index].mode != entry->mode;
}

bool beo_copy_plan_wrong_time(const struct beo_copy_plan *plan, size_t index)
{
    return !plan->manifest->entries[index].target && !plan->found[index].same_time;
}

static bool needs_adjusting(const struct beo_copy_plan *plan, size_t index)
{
    return beo_copy_plan_wrong_mode(plan, index) || beo_copy_plan_wrong_time(plan, index);
}

static bool lacks(const struct beo_copy_plan *plan, size_t index)
{
    const struct beo_entry *entry = &plan->manifest->entries[index];
    const struct beo_found *found = &plan->found[index];
    if (!found->mode || S_ISDIR(entry->mode))
        return !found->mode;
    if (entry->twin != BEO_NOT_FOUND)
        return plan->places[entry->twin] || found->inode != plan->found[entry->twin].inode;
    /* Only its owner can adjust a file, but whoever may write its folder can replace it. */
    return !found->same_content ||
           (needs_adjusting(plan, index) && !beo_copy_plan_owns(plan, index));
}

static void decide_to_send(struct beo_copy_plan *plan, size_t index)
{
    const struct beo_entry *entry = &plan->manifest->entries[index];
    bool parent_is_new = entry->depth > 0 && plan->places[entry->parent];
    plan->places[index] =
        parent_is_new ? plan->places[entry->parent] : (beo_place)(entry->depth + 1);
    plan->bytes += beo_entry_has_content(entry) ? entry->size : 0;
    plan->changed++;
    if (S_ISDIR(entry->mode))
        plan->folders[index] = BEO_PLACE_FINAL;
    if (entry->depth > 0 && beo_copy_plan_owns(plan, entry->parent))
        plan->folders[entry->parent] = BEO_PLACE_FINAL;
}

void beo_copy_plan_decide(struct beo_copy_plan *plan)
{
    const struct beo_manifest *manifest = plan->manifest;
    plan->places = beo_alloc(manifest->count + 1, sizeof *plan->places);
    plan->folders = beo_alloc(manifest->count + 1, sizeof *plan->folders);
    for (size_t i = 0; i < manifest->count; i++) {
        if (lacks(plan, i)) {
            decide_to_send(plan, i);
        } else if (needs_adjusting(plan, i) && beo_copy_plan_owns(plan, i)) {
            plan->changed++;
            if (S_ISDIR(manifest->entries[i].mode))
                plan->folders[i] = BEO_PLACE_FINAL;
        }
    }
}
