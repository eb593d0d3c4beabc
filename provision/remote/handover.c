#include "provision/remote/handover.h"

#include "common/nodeset.h"
#include "common/template.h"
#include "common/text.h"
#include "provision/run/state.h"

#include <string.h>
#include <unistd.h>

static json_t *list_json(char *const *items, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(items[i]));
    return list;
}

/* NULL if a name is not UTF-8. */
static json_t *make_receipt(const struct beo_mpirun *run)
{
    const struct beo_list *outputs = &run->request->outputs;
    const struct beo_names *nodes = &run->placement->file.names;
    json_t *inputs = json_array();
    for (size_t i = 0; i < run->cargo_count; i++)
        if (run->cargo[i].typed)
            json_array_append_new(inputs, json_string(run->cargo[i].copy));
    return json_pack("{si ss ss ss sb sb so so so}", "version", BEO_RECEIPT_VERSION, "id", run->id,
                     "folder", run->folder, "cwd", run->cwd, "cwd_shared", run->cwd_shared, "slurm",
                     run->request->allocation.count > 0, "nodes",
                     list_json(nodes->items, nodes->count), "inputs", inputs, "outputs",
                     list_json(outputs->items, outputs->count));
}

static int leave_script(struct beo_mpirun *run, const char *path, struct beo_error *err)
{
    char *launch = beo_mpirun_launch_script(run);
    char *text = beo_format("rm -f \"$0\"\n%s", launch);
    struct beo_ssh_command command = {.script = beo_template("remote/leave.sh"),
                                      .args = (const char *[]){path, NULL},
                                      .input = text,
                                      .input_length = strlen(text)};
    beo_ssh_run_each(&run->request->launch_host, 1, &command);
    int result = beo_ssh_check(&command, err);
    beo_ssh_command_free(&command);
    free(text);
    free(launch);
    return result < 0 ? beo_fail_within(err, "write %s", path) : 0;
}

json_t *beo_mpirun_hand_over(struct beo_mpirun *run, char **script, struct beo_error *err)
{
    json_t *receipt = make_receipt(run);
    *script = beo_format("%s.sh", run->folder);
    int result = receipt ? leave_script(run, *script, err)
                         : beo_fail(err, "--detach needs folders whose names are UTF-8");
    if (result == 0) {
        beo_guards_arm(run);
        if (run->lost || run->interrupted)
            result = beo_fail(err, "%s: contact was lost", run->lost ? run->lost->node : "head");
    }
    if (result < 0) {
        json_decref(receipt);
        return NULL;
    }
    run->handed_over = true;
    beo_mpirun_release(run);
    return receipt;
}

static void read_list(const json_t *array, struct beo_list *list)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            beo_list_add(list, json_string_value(json_array_get(array, i)));
}

struct beo_mpirun *beo_mpirun_resume(uv_loop_t *loop, struct beo_request *request,
                                     const json_t *receipt, struct beo_names *nodes,
                                     struct beo_error *err)
{
    int version = 0;
    int shared = 0;
    int slurm = 0;
    const char *id = NULL;
    const char *folder = NULL;
    const char *cwd = NULL;
    struct beo_mpirun *run = NULL;
    if (json_unpack((json_t *)receipt, "{si ss ss ss sb sb}", "version", &version, "id", &id,
                    "folder", &folder, "cwd", &cwd, "cwd_shared", &shared, "slurm", &slurm) < 0 ||
        version != BEO_RECEIPT_VERSION || strlen(id) != sizeof run->id - 1 || !strstr(folder, id)) {
        beo_fail(err, "its receipt is damaged, or from a later release of beo");
        return NULL;
    }
    if (chdir(cwd) < 0) {
        beo_fail_errno(err, "its outputs stay in %s until this folder is back: %s", folder, cwd);
        return NULL;
    }
    request->stage = "";
    run = beo_mpirun_create(loop, request);
    memcpy(run->id, id, sizeof run->id);
    beo_replace(&run->folder, folder);
    run->cwd = beo_strdup(cwd);
    run->resumed = true;
    if (slurm)
        beo_list_add(&request->allocation, "salloc");
    if (!shared)
        read_list(json_object_get(receipt, "outputs"), &request->outputs);

    struct beo_list names = {0};
    read_list(json_object_get(receipt, "nodes"), &names);
    for (size_t i = 0; i < names.count; i++)
        beo_names_add(nodes, names.items[i]);
    beo_list_free(&names);
    const json_t *inputs = json_object_get(receipt, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *copy = json_string_value(json_array_get(inputs, i));
        if (copy)
            beo_cargo_add(run, BEO_CARGO_WORK_INPUT, beo_strdup(copy), beo_strdup(copy))->typed =
                copy;
    }
    return run;
}
