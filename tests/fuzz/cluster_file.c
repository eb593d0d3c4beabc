#include "common/cluster.h"
#include "common/cluster_edit.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void require_nodes(const struct beo_buffer *text, size_t count)
{
    struct beo_cluster *cluster = beo_cluster_parse(text->data, "f", NULL);
    REQUIRE(cluster && cluster->node_count == count);
    beo_cluster_destroy(cluster);
}

/* Whatever parses can be edited, and then parses again. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct beo_buffer text = {0};
    beo_buffer_add(&text, data, strnlen((const char *)data, size));
    struct beo_cluster *cluster =
        strchr(text.data, '^') ? NULL : beo_cluster_parse(text.data, "f", NULL);
    if (cluster && !cluster->head.host && cluster->node_count < 5000 &&
        !beo_cluster_node(cluster, "added")) {
        beo_cluster_append(&text, "nodes", "\"added\"");
        beo_cluster_set(&text, "ssh", "user", "\"admin\"");
        require_nodes(&text, cluster->node_count + 1);
        beo_cluster_drop_hosts(&text, &cluster->names);
        if (!cluster->queue_count)
            require_nodes(&text, 1);
    }
    beo_cluster_destroy(cluster);
    beo_buffer_free(&text);
    return 0;
}
