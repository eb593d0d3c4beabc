/* Files move in two steps, by way of a name made from the id, so that two nodes can swap names and
 * a rerun finishes what a crash interrupted. */
#include "monitor/renames.h"

#include "common/file.h"
#include "monitor/rrdmake.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int move_files(const char *state, const char *from, const char *to, struct beo_error *err)
{
    int result = 0;
    for (int own = 0; own < 2 && result == 0; own++) {
        char *source = beo_rrd_path(state, from, own);
        char *target = beo_rrd_path(state, to, own);
        if (access(source, F_OK) == 0) {
            if (access(target, F_OK) == 0) {
                char *aside = beo_rrd_set_aside(target, "former", err);
                result = aside ? 0 : -1;
                free(aside);
            }
            if (result == 0 && rename(source, target) < 0)
                result = beo_fail_errno(err, "rename %s", source);
        }
        free(source);
        free(target);
    }
    return result;
}

/* A name that now belongs to another id no longer leads to the old id's files. */
static void forget_taken_names(json_t *names, const struct beo_roster *roster)
{
    const char *id;
    json_t *name;
    void *next;
    json_object_foreach_safe(names, next, id, name)
    {
        const struct beo_tracked *owner =
            json_is_string(name) ? beo_roster_find(roster, json_string_value(name)) : NULL;
        if (owner && owner->id && strcmp(owner->id, id) != 0)
            json_object_del(names, id);
    }
}

static int save(const char *path, json_t *names, struct beo_error *err)
{
    json_t *record = json_pack("{sisO}", "version", 1, "names", names);
    char *text = json_dumps(record, JSON_INDENT(1));
    int result = beo_file_replace(path, text, strlen(text), 0644, err);
    free(text);
    json_decref(record);
    return result;
}

/* Sets *changed if the record no longer fits the roster. */
static int move_out(const char *state, const struct beo_roster *roster, json_t *names,
                    bool *changed, struct beo_error *err)
{
    for (size_t i = 0; i < roster->ids.count; i++) {
        const struct beo_tracked *node = roster->by_id[i];
        const char *old = json_string_value(json_object_get(names, node->id));
        if (old && strcmp(old, node->name) == 0)
            continue;
        *changed = true;
        char *halfway = beo_format("%s.moving", node->id);
        int result = old && beo_node_name_valid(old) ? move_files(state, old, halfway, err) : 0;
        free(halfway);
        if (result < 0)
            return -1;
        json_object_set_new(names, node->id, json_string(node->name));
    }
    return 0;
}

int beo_renames_apply(const char *state, const struct beo_roster *roster, struct beo_error *err)
{
    char *path = beo_format("%s/rrd/names.json", state);
    json_t *record = json_load_file(path, 0, NULL);
    json_t *names = json_object_get(record, "names");
    names = json_is_object(names) ? json_incref(names) : json_object();
    bool changed = false;
    int result = move_out(state, roster, names, &changed, err);
    if (result == 0 && changed) {
        forget_taken_names(names, roster);
        result = save(path, names, err);
    }
    /* Even if the record could not be saved, the files must not stay halfway. */
    for (size_t i = 0; i < roster->ids.count; i++) {
        char *halfway = beo_format("%s.moving", roster->by_id[i]->id);
        if (move_files(state, halfway, roster->by_id[i]->name, err) < 0)
            result = -1;
        free(halfway);
    }
    json_decref(names);
    json_decref(record);
    free(path);
    return result;
}
