#include "provision/slurm/layout.h"

#include "common/template.h"
#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    JOB_MEMORY_PERCENT = 95, /* the rest is the system's */
    MAX_CLUSTER_NAME = 32
};

struct beo_shape beo_shape_of(const struct beo_node *node, const struct beo_member *member)
{
    int real = member->cores > 0 ? (int)member->cores : 1;
    int cores = node->slots ? node->slots : real;
    bool even = cores == real && member->sockets > 0 && real % member->sockets == 0;
    int64_t memory_mb = (member->mem_total_bytes >> 20) * JOB_MEMORY_PERCENT / 100;
    return (struct beo_shape){
        .sockets = even ? (int)member->sockets : 1,
        .cores = cores,
        .threads_per_core = member->threads > real ? (int)(member->threads / real) : 1,
        .memory_mb = memory_mb > cores ? memory_mb : cores,
    };
}

static struct beo_shape shape_named(const struct beo_layout *layout, const char *name)
{
    return beo_shape_of(beo_cluster_node(layout->cluster, name),
                        beo_inventory_node(layout->inventory, name));
}

void beo_layout_fill(struct beo_layout *layout, const struct beo_names *usable)
{
    const struct beo_cluster *cluster = layout->cluster;
    struct beo_names queued = {0};
    layout->queues = beo_alloc(cluster->queue_count, sizeof *layout->queues);
    for (size_t i = 0; i < cluster->queue_count; i++) {
        beo_queue_nodes(cluster, &cluster->queues[i], &layout->queues[i], NULL);
        beo_names_intersect(&layout->queues[i], usable);
        beo_names_intersect(&layout->queues[i], &layout->inventory->names);
        beo_names_extend(&queued, &layout->queues[i]);
    }
    beo_names_extend(&layout->nodes, &cluster->names);
    beo_names_intersect(&layout->nodes, &queued);
    beo_names_free(&queued);
}

void beo_layout_free(struct beo_layout *layout)
{
    for (size_t i = 0; layout->queues && i < layout->cluster->queue_count; i++)
        beo_names_free(&layout->queues[i]);
    free(layout->queues);
    beo_names_free(&layout->nodes);
}

bool beo_queues_need_database(const struct beo_cluster *cluster)
{
    for (size_t i = 0; i < cluster->queue_count; i++)
        if (cluster->queues[i].max_jobs || cluster->queues[i].max_running)
            return true;
    return false;
}

/* Of a queue's nodes: the most cores, the least memory, and the least memory for a core. */
struct bounds {
    int cores;
    int64_t memory_mb;
    int64_t share_mb;
};

static struct bounds bounds_of(const struct beo_layout *layout, size_t queue)
{
    struct bounds bounds = {1, 1, 1};
    for (size_t i = 0; i < layout->queues[queue].count; i++) {
        struct beo_shape shape = shape_named(layout, layout->queues[queue].items[i]);
        if (shape.cores > bounds.cores)
            bounds.cores = shape.cores;
        if (!i || shape.memory_mb < bounds.memory_mb)
            bounds.memory_mb = shape.memory_mb;
        if (!i || shape.memory_mb / shape.cores < bounds.share_mb)
            bounds.share_mb = shape.memory_mb / shape.cores;
    }
    return bounds;
}

char *beo_layout_name(const struct beo_layout *layout)
{
    /* Slurm's own files read "default" as a keyword. */
    char *name = beo_format("beo_%.*s", MAX_CLUSTER_NAME, layout->name);
    for (char *at = name; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? tolower((unsigned char)*at) : '_');
    return name;
}

/* In full: Slurm's ranges are not quite beo's. */
static void add_names(struct beo_buffer *out, const struct beo_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        beo_buffer_printf(out, "%s%s", i ? "," : "", names->items[i]);
}

static void add_node(const struct beo_layout *layout, const char *name, struct beo_buffer *out)
{
    const struct beo_member *member = beo_inventory_node(layout->inventory, name);
    const char *hostname = member->hostname ? member->hostname : name;
    struct beo_shape shape = shape_named(layout, name);
    beo_buffer_printf(out,
                      "NodeName=%s NodeHostname=%.*s NodeAddr=%s CPUs=%d Sockets=%d "
                      "CoresPerSocket=%d ThreadsPerCore=%d RealMemory=%" PRId64 "\n",
                      name, (int)strcspn(hostname, "."), hostname, member->address, shape.cores,
                      shape.sockets, shape.cores / shape.sockets, shape.threads_per_core,
                      shape.memory_mb);
}

static void add_partition(const struct beo_layout *layout, size_t index, struct beo_buffer *out)
{
    const struct beo_queue *queue = &layout->cluster->queues[index];
    int64_t share = bounds_of(layout, index).share_mb;
    beo_buffer_printf(out, "PartitionName=%s Default=%s DefMemPerCPU=%" PRId64, queue->name,
                      index ? "NO" : "YES",
                      share > queue->min_mem_per_core_mb ? share : queue->min_mem_per_core_mb);
    if (queue->max_minutes)
        beo_buffer_printf(out, " MaxTime=%d", queue->max_minutes);
    if (queue->max_jobs || queue->max_running)
        beo_buffer_printf(out, " QOS=beo-%s", queue->name);
    if (layout->queues[index].count)
        beo_buffer_puts(out, " Nodes=");
    add_names(out, &layout->queues[index]);
    beo_buffer_puts(out, "\n");
}

static bool has_switches(const struct beo_layout *layout)
{
    for (size_t i = 0; i < layout->nodes.count; i++)
        if (beo_cluster_node(layout->cluster, layout->nodes.items[i])->switch_name)
            return true;
    return false;
}

char *beo_layout_conf(const struct beo_layout *layout)
{
    const struct beo_inventory *inventory = layout->inventory;
    struct beo_buffer rest = {0};
    if (beo_queues_need_database(layout->cluster))
        beo_buffer_printf(&rest,
                          "AccountingStorageType=accounting_storage/slurmdbd\n"
                          "AccountingStorageHost=%s\nAccountingStorageEnforce=limits,qos\n",
                          inventory->head_address);
    if (has_switches(layout))
        beo_buffer_puts(&rest, "TopologyPlugin=topology/tree\n");
    for (size_t i = 0; i < layout->nodes.count; i++)
        add_node(layout, layout->nodes.items[i], &rest);
    for (size_t i = 0; i < layout->cluster->queue_count; i++)
        add_partition(layout, i, &rest);

    char *name = beo_layout_name(layout);
    char *head = beo_strndup(inventory->head_name, strcspn(inventory->head_name, "."));
    const char *pmi = beo_text_equal(layout->mpi_kind, "mpich") ? "pmi2" : "pmix";
    const char *pairs[] = {"NAME", name,         "HEAD", head, "ADDRESS", inventory->head_address,
                           "BASE", layout->base, "PMI",  pmi,  "REST",    beo_text_trim(rest.data),
                           NULL};
    char *text = beo_template_fill("slurm/slurm.conf", pairs);
    free(head);
    free(name);
    beo_buffer_free(&rest);
    return text;
}

char *beo_layout_topology(const struct beo_layout *layout)
{
    if (!has_switches(layout))
        return NULL;
    struct beo_names switches = {0};
    struct beo_names *members = NULL;
    size_t count = 0;
    for (size_t i = 0; i < layout->nodes.count; i++) {
        const struct beo_node *node = beo_cluster_node(layout->cluster, layout->nodes.items[i]);
        size_t at = beo_names_add(&switches, node->switch_name ? node->switch_name : "beo-other");
        beo_names_add(at < count ? &members[at] : BEO_APPEND(members, count), node->name);
    }
    struct beo_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        beo_buffer_printf(&text, "SwitchName=%s Nodes=", switches.items[i]);
        add_names(&text, &members[i]);
        beo_buffer_puts(&text, "\n");
        beo_names_free(&members[i]);
    }
    beo_buffer_puts(&text, "SwitchName=beo-core Switches=");
    add_names(&text, &switches);
    beo_buffer_puts(&text, "\n");
    free(members);
    beo_names_free(&switches);
    return beo_buffer_take(&text);
}

char *beo_layout_submit_filter(const struct beo_layout *layout)
{
    const struct beo_cluster *cluster = layout->cluster;
    struct beo_buffer rows = {0};
    for (size_t i = 0; i < cluster->queue_count; i++) {
        const struct beo_queue *queue = &cluster->queues[i];
        struct bounds bounds = bounds_of(layout, i);
        beo_buffer_printf(&rows,
                          "    [\"%s\"] = { max_cores = %d, min_mb = %d, node_cores = %d, "
                          "node_mb = %" PRId64 " },\n",
                          queue->name, queue->max_cores, queue->min_mem_per_core_mb, bounds.cores,
                          bounds.memory_mb);
    }
    const char *pairs[] = {"QUEUES", rows.data, "DEFAULT", cluster->queues[0].name, NULL};
    char *text = beo_template_fill("slurm/job_submit.lua", pairs);
    beo_buffer_free(&rows);
    return text;
}
