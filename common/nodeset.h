/* nodeset.h - the node-set grammar: n[1-4,7],@gpu!n2. See docs/cluster-file.md. */
#ifndef BEO_COMMON_NODESET_H
#define BEO_COMMON_NODESET_H

#include "common/error.h"
#include "common/names.h"

#define BEO_NODESET_MAX_NAMES 1000000
#define BEO_NODESET_MAX_DIGITS 18 /* of a number in brackets */
#define BEO_NODE_NAME_MAX 253

/* Where @group gets its members; "*" stands for every node. lookup() returns a set that outlives
 * the call, or NULL with err filled in. */
struct beo_groups {
    const struct beo_names *(*lookup)(void *context, const char *group, struct beo_error *err);
    void *context;
};

/* Adds the names that text stands for to set, in the order written. groups may be NULL.
 * After a failure set is as it was. */
int beo_nodeset_expand(const char *text, const struct beo_groups *groups, struct beo_names *set,
                       struct beo_error *err);

/* The same for a file ("-" is standard input) of sets separated by blanks and lines, with
 * # comments. */
int beo_nodeset_read(const char *path, const struct beo_groups *groups, struct beo_names *set,
                     struct beo_error *err);

/* A short text that expands to these names, sorted: "m1,n[1-3,7]". The caller frees it. */
char *beo_nodeset_fold(char *const *names, size_t count);
/* The same, but the text expands to the names in this order. */
char *beo_nodeset_fold_in_order(char *const *names, size_t count);

/* Letters, digits, '.', '_' and '-', which is never first. */
bool beo_node_name_valid(const char *name);

#endif
