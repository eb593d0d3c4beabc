/* Which nodes are alike. */
#include "provision/slurm/layout.h"

#include "common/text.h"
#include "common/units.h"

#include <math.h>

/* Equal machines differ a little in the memory that their firmware and kernel leave. */
#define SAME_MEMORY 0.9

static bool belongs(const struct beo_kind *kind, const struct beo_member *member,
                    struct beo_shape shape)
{
    double ours = (double)member->mem_total_bytes;
    double theirs = (double)kind->sample->mem_total_bytes;
    return shape.cores == kind->shape.cores && beo_text_equal(member->arch, kind->sample->arch) &&
           beo_text_equal(member->release, kind->sample->release) &&
           fmin(ours, theirs) >= SAME_MEMORY * fmax(ours, theirs);
}

struct beo_kind *beo_kinds_of(const struct beo_cluster *cluster,
                              const struct beo_inventory *inventory, const struct beo_names *nodes,
                              size_t *count)
{
    struct beo_kind *kinds = NULL;
    *count = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct beo_member *member = beo_inventory_node(inventory, nodes->items[i]);
        if (!member)
            continue;
        struct beo_shape shape = beo_shape_of(beo_cluster_node(cluster, member->name), member);
        size_t at = 0;
        while (at < *count && !belongs(&kinds[at], member, shape))
            at++;
        if (at == *count)
            *BEO_APPEND(kinds, *count) = (struct beo_kind){.sample = member, .shape = shape};
        if (shape.memory_mb < kinds[at].shape.memory_mb)
            kinds[at].shape = shape;
        beo_names_add(&kinds[at].nodes, member->name);
    }
    return kinds;
}

void beo_kinds_free(struct beo_kind *kinds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        beo_names_free(&kinds[i].nodes);
    free(kinds);
}

char *beo_kind_describe(const struct beo_kind *kind)
{
    char *nodes = beo_nodeset_fold(kind->nodes.items, kind->nodes.count);
    char *text = beo_format("%s: %d %s core%s, %s", nodes, kind->shape.cores,
                            kind->sample->arch ? kind->sample->arch : "unknown",
                            kind->shape.cores == 1 ? "" : "s",
                            beo_show_bytes((double)kind->sample->mem_total_bytes).text);
    free(nodes);
    return text;
}

static void remark_on_kinds(const struct beo_queue *queue, const struct beo_kind *kinds,
                            size_t count, struct beo_list *remarks)
{
    struct beo_list texts = {0};
    for (size_t i = 0; i < count; i++) {
        beo_list_add_owned(&texts, beo_kind_describe(&kinds[i]));
        int64_t served = queue->min_mem_per_core_mb
                             ? kinds[i].shape.memory_mb / queue->min_mem_per_core_mb
                             : kinds[i].shape.cores;
        if (served < kinds[i].shape.cores)
            beo_list_addf(remarks,
                          "the queue %s has min_mem_per_core for only %d cores a node (%s)",
                          queue->name, (int)served, texts.items[i]);
    }
    char *all = beo_list_join(&texts, "; ");
    if (count > 1)
        beo_list_addf(remarks, "the queue %s mixes unlike nodes (%s); see beo queues suggest",
                      queue->name, all);
    free(all);
    beo_list_free(&texts);
}

void beo_queue_remarks(const struct beo_cluster *cluster, const struct beo_inventory *inventory,
                       const struct beo_queue *queue, struct beo_list *remarks)
{
    struct beo_names nodes = {0};
    struct beo_names strangers = {0};
    size_t count;
    beo_queue_nodes(cluster, queue, &nodes, &strangers);
    struct beo_kind *kinds = beo_kinds_of(cluster, inventory, &nodes, &count);
    remark_on_kinds(queue, kinds, count, remarks);
    char *folded = beo_nodeset_fold(strangers.items, strangers.count);
    if (strangers.count)
        beo_list_addf(remarks, "the queue %s lists %s, which the cluster does not have",
                      queue->name, folded);
    free(folded);
    beo_kinds_free(kinds, count);
    beo_names_free(&strangers);
    beo_names_free(&nodes);
}
