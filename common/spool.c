#include "common/spool.h"

#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Not /tmp, which is often memory. */
static const char *folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

static bool make_file(struct beo_spool *spool)
{
    char *path = beo_format("%s/beo-XXXXXX", folder());
    spool->fd = mkostemp(path, O_CLOEXEC);
    spool->has_file = spool->fd >= 0;
    if (spool->has_file)
        unlink(path);
    free(path);
    return spool->has_file;
}

int beo_spool_add(struct beo_spool *spool, const void *bytes, size_t length, size_t limit,
                  struct beo_error *err)
{
    struct beo_buffer *memory = &spool->memory;
    if (memory->length + length < limit) {
        beo_buffer_add(memory, bytes, length);
    } else if ((spool->has_file || make_file(spool)) &&
               beo_file_write_fd(spool->fd, memory->data, memory->length) == 0 &&
               beo_file_write_fd(spool->fd, bytes, length) == 0) {
        beo_buffer_free(memory);
    } else {
        return beo_fail(err, "write a temporary file in %s: %s; set TMPDIR to a folder with room",
                        folder(), strerror(errno));
    }
    spool->length += length;
    return 0;
}

ssize_t beo_spool_read(const struct beo_spool *spool, uint64_t offset, void *bytes, size_t size)
{
    uint64_t in_file = spool->length - spool->memory.length;
    if (offset >= spool->length)
        return 0;
    size = size < spool->length - offset ? size : (size_t)(spool->length - offset);
    size_t from_file = offset >= in_file ? 0 : size < in_file - offset ? size : in_file - offset;
    ssize_t got = from_file ? pread(spool->fd, bytes, from_file, (off_t)offset) : 0;
    if (got != (ssize_t)from_file) {
        errno = got < 0 ? errno : EIO;
        return -1;
    }
    if (size > from_file)
        memcpy((char *)bytes + from_file, spool->memory.data + (offset + from_file - in_file),
               size - from_file);
    return (ssize_t)size;
}

void beo_spool_free(struct beo_spool *spool)
{
    if (spool->has_file)
        close(spool->fd);
    beo_buffer_free(&spool->memory);
    *spool = (struct beo_spool){0};
}
