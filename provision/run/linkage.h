/* linkage.h - from what ldd prints to a program's libraries and its MPI stack. No I/O. */
#ifndef BEO_PROVISION_RUN_LINKAGE_H
#define BEO_PROVISION_RUN_LINKAGE_H

#include "common/inventory.h"

/* Starts zeroed. */
struct beo_linkage {
    struct beo_list paths; /* of the libraries that were found */
    const char *mpi_kind;  /* NULL if none of them is an MPI library */
    char *mpi_path;        /* NULL too if that library was not found */
};

void beo_linkage_parse(const char *listing, struct beo_linkage *linkage);
/* For a program whose MPI library ldd did not find, as when it is for another architecture: looks
 * among the bytes at the start of the file for the names of that library and of a stack's prefix.
 */
void beo_linkage_scan(const char *bytes, size_t length, const struct beo_inventory *inventory,
                      struct beo_linkage *linkage);
void beo_linkage_free(struct beo_linkage *linkage);

/* Sets *stack to the one that can launch the program, or to NULL if any can. wanted is the name
 * that the user gave, or NULL. A stack of the wrong kind is an error, since its launcher would
 * start copies that each take themselves for rank 0. */
int beo_linkage_stack(const struct beo_linkage *linkage, const struct beo_inventory *inventory,
                      const char *wanted, const struct beo_stack **stack, struct beo_error *err);

/* The stack below whose prefix a path lies, or NULL. */
const struct beo_stack *beo_stack_holding(const struct beo_inventory *inventory, const char *path);

#endif
