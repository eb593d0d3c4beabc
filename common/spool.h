/* spool.h - any number of bytes in bounded memory: past a limit they move to an unnamed file in
 * $TMPDIR, or /var/tmp. */
#ifndef BEO_COMMON_SPOOL_H
#define BEO_COMMON_SPOOL_H

#include "common/buffer.h"
#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct is an empty spool. */
struct beo_spool {
    uint64_t length;
    struct beo_buffer memory; /* the newest bytes */
    bool has_file;
    int fd;
};

/* Keeps less than limit bytes in memory afterwards. After a failure the spool can only be freed. */
int beo_spool_add(struct beo_spool *spool, const void *bytes, size_t length, size_t limit,
                  struct beo_error *err);
/* Copies up to size bytes from offset, and returns how many: 0 at the end, or -1 with errno set. */
ssize_t beo_spool_read(const struct beo_spool *spool, uint64_t offset, void *bytes, size_t size);
/* Leaves the spool empty and usable. */
void beo_spool_free(struct beo_spool *spool);

#endif
