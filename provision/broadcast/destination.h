/* destination.h - what a copy's DEST means, as far as the head can tell. No I/O. */
#ifndef BEO_PROVISION_BROADCAST_DESTINATION_H
#define BEO_PROVISION_BROADCAST_DESTINATION_H

#include "provision/broadcast/manifest.h"

/* The sources go into folder. But if parent is set, and folder is not a folder on a node, the one
 * source goes into parent there, and is called name. */
struct beo_destination {
    char *folder;
    char *parent;
    char *name;
};

void beo_destination_parse(struct beo_destination *destination, const char *text,
                           const struct beo_manifest *manifest);
void beo_destination_free(struct beo_destination *destination);

/* A path that a user typed for the nodes, such that no tool there takes it for an option. "~" is
 * the login's home, where commands start. The caller frees it. */
char *beo_node_path(const char *text);

#endif
