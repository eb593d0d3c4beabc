#include "common/inventory.h"

#include "common/file.h"
#include "common/text.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

enum {
    MAX_BYTES = 512 << 20
};

enum kind {
    STRING,
    INTEGER,
    REAL,
    BOOLEAN
};

struct field {
    const char *key;
    enum kind kind;
    size_t offset;
};

// clang-format off
#define FIELD(type, name, kind) {#name, kind, offsetof(struct type, name)}
// clang-format on

static const struct field member_fields[] = {
    FIELD(beo_member, name, STRING),
    FIELD(beo_member, host, STRING),
    FIELD(beo_member, id, STRING),
    FIELD(beo_member, address, STRING),
    FIELD(beo_member, home, STRING),
    FIELD(beo_member, hostname, STRING),
    FIELD(beo_member, host_key, STRING),
    FIELD(beo_member, ssh_port, INTEGER),
    FIELD(beo_member, arch, STRING),
    FIELD(beo_member, release, STRING),
    FIELD(beo_member, sockets, INTEGER),
    FIELD(beo_member, cores, INTEGER),
    FIELD(beo_member, threads, INTEGER),
    FIELD(beo_member, numa_nodes, INTEGER),
    FIELD(beo_member, mem_total_bytes, INTEGER),
    FIELD(beo_member, disk_total_bytes, INTEGER),
    FIELD(beo_member, speed, REAL),
    FIELD(beo_member, named_by_beo, BOOLEAN),
    FIELD(beo_member, shares_cores, BOOLEAN),
    FIELD(beo_member, ready, BOOLEAN),
    {0},
};

static const struct field stack_fields[] = {
    FIELD(beo_stack, name, STRING),    FIELD(beo_stack, kind, STRING),
    FIELD(beo_stack, version, STRING), FIELD(beo_stack, bin, STRING),
    FIELD(beo_stack, prefix, STRING),  {0},
};

static const struct field inventory_fields[] = {
    FIELD(beo_inventory, current_stack, STRING), FIELD(beo_inventory, head_name, STRING),
    FIELD(beo_inventory, head_address, STRING),  FIELD(beo_inventory, subnet, STRING),
    FIELD(beo_inventory, launch_host, STRING),   FIELD(beo_inventory, only_login, STRING),
    FIELD(beo_inventory, monitor_port, INTEGER), {0},
};

static void read_fields(void *record, const struct field *field, const json_t *object)
{
    for (; field->key; field++) {
        void *slot = (char *)record + field->offset;
        const json_t *value = json_object_get(object, field->key);
        if (field->kind == STRING)
            beo_replace(slot, json_string_value(value));
        else if (field->kind == INTEGER)
            *(int64_t *)slot = json_integer_value(value);
        else if (field->kind == REAL)
            *(double *)slot = json_number_value(value);
        else
            *(bool *)slot = json_is_true(value);
    }
}

/* Unknown values are left out. */
static json_t *write_fields(const void *record, const struct field *field)
{
    json_t *object = json_object();
    for (; field->key; field++) {
        const void *slot = (const char *)record + field->offset;
        if (field->kind == STRING && *(char *const *)slot)
            json_object_set_new(object, field->key, json_string(*(char *const *)slot));
        else if (field->kind == INTEGER && *(const int64_t *)slot)
            json_object_set_new(object, field->key, json_integer(*(const int64_t *)slot));
        else if (field->kind == REAL && *(const double *)slot > 0)
            json_object_set_new(object, field->key, json_real(*(const double *)slot));
        else if (field->kind == BOOLEAN)
            json_object_set_new(object, field->key, json_boolean(*(const bool *)slot));
    }
    return object;
}

static void free_fields(void *record, const struct field *field)
{
    for (; field->key; field++)
        if (field->kind == STRING)
            beo_replace((char **)((char *)record + field->offset), NULL);
}

static int read_inventory(struct beo_inventory *inventory, json_t *root, struct beo_error *err)
{
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (version > BEO_INVENTORY_VERSION)
        return beo_fail(err, "written by a later beo (format %lld); upgrade this one", version);
    read_fields(inventory, inventory_fields, root);
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(root, "nodes"), i, item) {
        const char *name = json_string_value(json_object_get(item, "name"));
        if (!name)
            return beo_fail(err, "node %zu has no name", i + 1);
        read_fields(beo_inventory_add(inventory, name), member_fields, item);
    }
    json_array_foreach (json_object_get(root, "stacks"), i, item)
        read_fields(BEO_APPEND(inventory->stacks, inventory->stack_count), stack_fields, item);
    json_array_foreach (json_object_get(root, "users"), i, item)
        if (json_is_string(item))
            beo_list_add(&inventory->users, json_string_value(item));
    return 0;
}

struct beo_inventory *beo_inventory_load(const char *state, struct beo_error *err)
{
    struct beo_inventory *inventory = beo_alloc(1, sizeof *inventory);
    char *path = beo_format("%s/inventory.json", state);
    struct beo_buffer text = {0};
    int status = beo_file_read(path, MAX_BYTES, &text, err);
    if (status == 0) {
        json_error_t fault;
        json_t *root = json_loadb(text.data, text.length, 0, &fault);
        if (!root)
            status = beo_fail(err, "%s:%d: %s; move the file away and run beo bootstrap", path,
                              fault.line, fault.text);
        else if (read_inventory(inventory, root, err) < 0)
            status = beo_fail_within(err, "%s", path);
        json_decref(root);
    } else if (errno == ENOENT) {
        status = 0;
    }
    beo_buffer_free(&text);
    free(path);
    if (status == 0)
        return inventory;
    beo_inventory_destroy(inventory);
    return NULL;
}

int beo_inventory_save(const struct beo_inventory *inventory, const char *state,
                       struct beo_error *err)
{
    json_t *root = json_pack("{si}", "version", BEO_INVENTORY_VERSION);
    json_object_update_new(root, write_fields(inventory, inventory_fields));
    json_t *users = json_array();
    json_t *stacks = json_array();
    json_t *nodes = json_array();
    for (size_t i = 0; i < inventory->users.count; i++)
        json_array_append_new(users, json_string(inventory->users.items[i]));
    for (size_t i = 0; i < inventory->stack_count; i++)
        json_array_append_new(stacks, write_fields(&inventory->stacks[i], stack_fields));
    for (size_t i = 0; i < inventory->node_count; i++)
        json_array_append_new(nodes, write_fields(&inventory->nodes[i], member_fields));
    json_object_update_new(root,
                           json_pack("{sososo}", "users", users, "stacks", stacks, "nodes", nodes));

    char *text = json_dumps(root, JSON_COMPACT);
    char *path = beo_format("%s/inventory.json", state);
    int status = beo_file_update(path, text, 0644, err);
    free(path);
    free(text);
    json_decref(root);
    return status < 0 ? -1 : 0;
}

void beo_inventory_destroy(struct beo_inventory *inventory)
{
    if (!inventory)
        return;
    for (size_t i = 0; i < inventory->node_count; i++)
        free_fields(&inventory->nodes[i], member_fields);
    free(inventory->nodes);
    beo_names_free(&inventory->names);
    beo_inventory_drop_stacks(inventory);
    beo_list_free(&inventory->users);
    free_fields(inventory, inventory_fields);
    free(inventory);
}

struct beo_member *beo_inventory_node(const struct beo_inventory *inventory, const char *name)
{
    size_t at = inventory ? beo_names_find(&inventory->names, name) : BEO_NOT_FOUND;
    return at == BEO_NOT_FOUND ? NULL : &inventory->nodes[at];
}

struct beo_member *beo_inventory_add(struct beo_inventory *inventory, const char *name)
{
    size_t at = beo_names_add(&inventory->names, name);
    if (at == inventory->node_count)
        BEO_APPEND(inventory->nodes, inventory->node_count)->name = beo_strdup(name);
    return &inventory->nodes[at];
}

void beo_inventory_drop(struct beo_inventory *inventory, const struct beo_names *names)
{
    size_t kept = 0;
    for (size_t i = 0; i < inventory->node_count; i++) {
        if (beo_names_has(names, inventory->nodes[i].name))
            free_fields(&inventory->nodes[i], member_fields);
        else
            inventory->nodes[kept++] = inventory->nodes[i];
    }
    inventory->node_count = kept;
    beo_names_subtract(&inventory->names, names);
}

struct beo_stack *beo_inventory_stack(const struct beo_inventory *inventory, const char *name)
{
    for (size_t i = 0; inventory && i < inventory->stack_count; i++)
        if (beo_text_equal(inventory->stacks[i].name, name ? name : inventory->current_stack))
            return &inventory->stacks[i];
    return NULL;
}

void beo_inventory_drop_stacks(struct beo_inventory *inventory)
{
    for (size_t i = 0; i < inventory->stack_count; i++) {
        free_fields(&inventory->stacks[i], stack_fields);
        free(inventory->stacks[i].suffix);
    }
    free(inventory->stacks);
    inventory->stacks = NULL;
    inventory->stack_count = 0;
}
