/* parcel.h - a choice of a manifest's entries as a tar stream that can be read from any offset.
 * The stream is made on demand from the sources, so nothing is spooled to disk. */
#ifndef BEO_PROVISION_BROADCAST_PARCEL_H
#define BEO_PROVISION_BROADCAST_PARCEL_H

#include "common/buffer.h"
#include "provision/broadcast/manifest.h"

/* What entries are called on a node. */
struct beo_layout {
    const char *rename; /* takes the place of the only source's name; may be NULL */
    const char *stage;  /* the name of the folders in which entries wait for their rename */
};

/* An entry's place is 0 if it is not sent. Otherwise it is one more than the number of its
 * ancestors that the node has; the innermost of those holds the stage in which it waits. So the
 * rename never leaves a file system, and a new folder lands with all that it holds. */
typedef uint8_t beo_place;
#define BEO_PLACE_FINAL UINT8_MAX /* not in a stage, but where it belongs */

/* Appends the entry's path below the destination. */
void beo_layout_path(struct beo_buffer *out, const struct beo_layout *layout,
                     const struct beo_entry *entry, beo_place place);

/* Owns parcels, and a cache of their bytes that nodes with equal needs share. */
struct beo_parcels;

struct beo_parcel {
    uint64_t size;    /* of the stream; 0 if there is nothing in it */
    uint64_t content; /* bytes of files */
};

struct beo_parcels *beo_parcels_create(const struct beo_manifest *manifest);
/* Accepts NULL. */
void beo_parcels_destroy(struct beo_parcels *parcels);

/* places has a place for each entry. Second hard links are left out. */
const struct beo_parcel *beo_parcels_get(struct beo_parcels *parcels,
                                         const struct beo_layout *layout, const beo_place *places);

/* The stream is cut into blocks of this size, and the last is padded with zeros. */
#define BEO_PARCEL_BLOCK 245760
/* The bytes from offset to the end of its block, until the next call. NULL if a source cannot be
 * read. Blocks. */
const char *beo_parcel_read(const struct beo_parcel *parcel, uint64_t offset,
                            struct beo_error *err);

#endif
