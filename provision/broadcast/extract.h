/* extract.h - unpack a tar stream from an untrusted node below one folder.
 *
 * Every path is walked from that folder by descriptor, a name at a time and never through a
 * symbolic link, so no name or link in the stream, or already on disk, leads outside. Set-id bits,
 * owners, devices and pipes are dropped. Files land by rename. Safe on several threads at once. */
#ifndef BEO_PROVISION_BROADCAST_EXTRACT_H
#define BEO_PROVISION_BROADCAST_EXTRACT_H

#include "common/error.h"

#include <stdint.h>

struct beo_extracted {
    size_t files; /* and links */
    uint64_t bytes;
};

/* Reads fd, which may hold several archives or none, and blocks. folder is made when the first
 * entry arrives. What has landed before a failure stays. */
int beo_extract(int fd, const char *folder, struct beo_extracted *extracted, struct beo_error *err);

#endif
