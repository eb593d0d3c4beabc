/* cluster_list.h - the clusters that an account can name. */
#ifndef BEO_COMMON_CLUSTER_LIST_H
#define BEO_COMMON_CLUSTER_LIST_H

#include "common/names.h"
#include "common/places.h"

/* Adds the name of each NAME.cfg in the account's folder, sorted, and then of root's. */
void beo_cluster_list(const struct beo_places *places, struct beo_names *names);

#endif
