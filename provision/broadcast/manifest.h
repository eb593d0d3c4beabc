/* manifest.h - the files on the head that a copy is to send. All calls block. */
#ifndef BEO_PROVISION_BROADCAST_MANIFEST_H
#define BEO_PROVISION_BROADCAST_MANIFEST_H

#include "common/error.h"
#include "common/names.h"

#include <stdatomic.h>
#include <sys/stat.h>

#define BEO_MANIFEST_MAX_ENTRIES 2000000
#define BEO_MANIFEST_MAX_DEPTH 250

/* A file, a folder or a symbolic link. */
struct beo_entry {
    char *path;       /* on the head */
    const char *name; /* below the destination */
    size_t parent;    /* BEO_NOT_FOUND at the top */
    size_t twin;      /* an earlier entry to which it is a hard link, or BEO_NOT_FOUND */
    char *target;     /* of a symbolic link */
    uint64_t size;    /* of a file or a link's target */
    struct timespec mtime;
    mode_t mode;
    uint8_t depth; /* 0 at the top */
    uint32_t cksum;
    unsigned char sha256[32];
};

/* Starts zeroed. */
struct beo_manifest {
    struct beo_entry *entries; /* each folder before what it holds */
    size_t count;
    struct beo_names names; /* entries[i] is called names.items[i] */
    uint64_t bytes;         /* of content */
    size_t skipped;         /* sockets, pipes and devices inside trees */
    bool has_contents;      /* a source was "DIR/." */
};

/* Adds the sources, as broadcast.h describes them. Free the manifest either way. */
int beo_manifest_list(struct beo_manifest *manifest, const char *const *sources,
                      struct beo_error *err);
void beo_manifest_free(struct beo_manifest *manifest);

/* Whether the entry's bytes are sent, which they are not for a second hard link. */
bool beo_entry_has_content(const struct beo_entry *entry);
/* Reads exactly length bytes. Fails if the file is no longer as it was listed. */
int beo_entry_read(const struct beo_entry *entry, uint64_t offset, void *bytes, size_t length,
                   struct beo_error *err);

enum beo_digest {
    BEO_DIGEST_CKSUM,
    BEO_DIGEST_SHA256,
};
/* Fills in that field of every entry with content, and touches no other, so it may run on a
 * thread of its own. Gives up when *stop is set. */
int beo_manifest_digest(struct beo_manifest *manifest, enum beo_digest digest,
                        const atomic_bool *stop, struct beo_error *err);

#endif
