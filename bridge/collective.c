/* Collectives. MPI does the work within each cluster, and one leader there sends one message to
 * each cluster that needs it, all at the same time. */
#include "bridge/rank.h"

#include <limits.h>
#include <string.h>

#define EVERY_RANK (-1)

/* A rooted collective has one; any other has the first rank of each cluster. */
static int leader_of(int cluster, int root)
{
    bool has_root = root != EVERY_RANK && beo_cluster_of(root) == cluster;
    return has_root ? root : beo_self.sites[cluster].first;
}

struct exchange {
    beo_request requests[2 * BEO_BRIDGE_MAX_CLUSTERS];
    int count;
};

static void add_send(struct exchange *exchange, const void *buffer, int count, beo_type type,
                     int to)
{
    exchange->requests[exchange->count++] =
        beo_start_send(buffer, count, type, to, BEO_COLLECTIVE_TAG);
}

static void add_receive(struct exchange *exchange, void *buffer, int count, beo_type type, int from)
{
    exchange->requests[exchange->count++] =
        beo_start_receive(buffer, count, type, from, BEO_COLLECTIVE_TAG);
}

static void finish(struct exchange *exchange)
{
    beo_waitall(exchange->count, exchange->requests, NULL);
}

static void check_collective(const char *call)
{
    beo_check_running(call);
    if (beo_call_is_running_here())
        beo_rank_fail("%s: a registered function cannot take part in a collective", call);
}

void beo_barrier(void)
{
    check_collective("beo_barrier");
    beo_local_barrier();
    if (beo_self.site_count == 1)
        return;
    struct exchange exchange = {0};
    for (int cluster = 0; beo_self.local_rank == 0 && cluster < beo_self.site_count; cluster++)
        if (cluster != beo_self.ticket.cluster) {
            add_send(&exchange, NULL, 0, BEO_BYTE, leader_of(cluster, EVERY_RANK));
            add_receive(&exchange, NULL, 0, BEO_BYTE, leader_of(cluster, EVERY_RANK));
        }
    finish(&exchange);
    beo_local_barrier();
}

void beo_bcast(void *buffer, int count, beo_type type, int root)
{
    check_collective("beo_bcast");
    beo_check_buffer("beo_bcast", buffer, count, type);
    beo_check_rank("beo_bcast", root);
    int leader = leader_of(beo_self.ticket.cluster, root);
    struct exchange exchange = {0};
    for (int cluster = 0; beo_self.rank == root && cluster < beo_self.site_count; cluster++)
        if (cluster != beo_self.ticket.cluster)
            add_send(&exchange, buffer, count, type, leader_of(cluster, root));
    if (beo_self.rank == leader && leader != root) {
        add_receive(&exchange, buffer, count, type, root);
        finish(&exchange);
    }
    beo_self.native->bcast(buffer, count, type, leader - beo_self.first);
    finish(&exchange);
}

/* On a leader, whose own cluster's result is in its place among parts. Every leader combines them
 * in the same order, and so gets the same bits. */
static void reduce_between(char *parts, void *output, int count, beo_type type, beo_op op, int root)
{
    size_t bytes = (size_t)count * beo_type_size(type);
    int here = beo_self.ticket.cluster;
    bool collects = root == EVERY_RANK || root == beo_self.rank;
    struct exchange exchange = {0};
    for (int cluster = 0; cluster < beo_self.site_count; cluster++) {
        int leader = leader_of(cluster, root);
        if (cluster != here && collects)
            add_receive(&exchange, parts + (size_t)cluster * bytes, count, type, leader);
        if (cluster != here && (root == EVERY_RANK || root == leader))
            add_send(&exchange, parts + (size_t)here * bytes, count, type, leader);
    }
    finish(&exchange);
    if (!collects || !count)
        return;
    memcpy(output, parts, bytes);
    for (size_t cluster = 1; cluster < (size_t)beo_self.site_count; cluster++)
        beo_self.native->combine(parts + cluster * bytes, output, count, type, op);
}

static void reduce(const char *call, const void *input, void *output, int count, beo_type type,
                   beo_op op, int root)
{
    const struct beo_native *native = beo_self.native;
    bool collects = root == EVERY_RANK || root == beo_self.rank;
    check_collective(call);
    size_t bytes = beo_check_buffer(call, input, count, type);
    beo_check_buffer(call, output, collects ? count : 0, type);
    if ((unsigned)op > BEO_MAX)
        beo_rank_fail("%s: the operation is not BEO_SUM, BEO_PROD, BEO_MIN or BEO_MAX", call);
    if (type == BEO_BYTE || type == BEO_CHAR)
        beo_rank_fail("%s: bytes and characters cannot be reduced", call);
    if (!count)
        return;
    if (beo_self.site_count == 1) {
        native->reduce(collects && input == output ? NULL : input, collects ? output : NULL, count,
                       type, op, root);
        return;
    }
    int here = beo_self.ticket.cluster;
    int leader = leader_of(here, root) - beo_self.first;
    if (beo_self.local_rank == leader) {
        char *parts = beo_resize(NULL, (size_t)beo_self.site_count, bytes);
        native->reduce(input, parts + (size_t)here * bytes, count, type, op, leader);
        reduce_between(parts, output, count, type, op, root);
        free(parts);
    } else {
        native->reduce(input, NULL, count, type, op, leader);
    }
    if (root == EVERY_RANK)
        native->bcast(output, count, type, leader);
}

void beo_reduce(const void *input, void *output, int count, beo_type type, beo_op op, int root)
{
    beo_check_rank("beo_reduce", root);
    reduce("beo_reduce", input, output, count, type, op, root);
}

void beo_allreduce(const void *input, void *output, int count, beo_type type, beo_op op)
{
    reduce("beo_allreduce", input, output, count, type, op, EVERY_RANK);
}

void beo_gather(const void *input, void *output, int count, beo_type type, int root)
{
    check_collective("beo_gather");
    beo_check_rank("beo_gather", root);
    size_t bytes = beo_check_buffer("beo_gather", input, count, type);
    beo_check_buffer("beo_gather", output, beo_self.rank == root ? count : 0, type);
    if (count > INT_MAX / beo_self.size)
        beo_rank_fail("beo_gather: more than %d elements in all", INT_MAX);
    if (!count)
        return;
    int leader = leader_of(beo_self.ticket.cluster, root);
    struct exchange exchange = {0};
    for (int cluster = 0; beo_self.rank == root && cluster < beo_self.site_count; cluster++) {
        const struct beo_site *site = &beo_self.sites[cluster];
        if (cluster != beo_self.ticket.cluster)
            add_receive(&exchange, (char *)output + (size_t)site->first * bytes, site->size * count,
                        type, site->first);
    }
    bool relays = beo_self.rank == leader && leader != root;
    char *part = relays ? beo_resize(NULL, (size_t)beo_self.local_size, bytes) : NULL;
    char *target = beo_self.rank == root ? (char *)output + (size_t)beo_self.first * bytes : part;
    beo_self.native->gather(input, target, count, type, leader - beo_self.first);
    if (relays)
        add_send(&exchange, part, beo_self.local_size * count, type, root);
    finish(&exchange);
    free(part);
}
