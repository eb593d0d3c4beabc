/* file.h - whole files, read and replaced safely. All calls block. Needs libc only. */
#ifndef BEO_COMMON_FILE_H
#define BEO_COMMON_FILE_H

#include "common/buffer.h"
#include "common/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Append to out. More than limit bytes is an error. errno tells the cause of a failure. */
int beo_file_read(const char *path, size_t limit, struct beo_buffer *out, struct beo_error *err);
int beo_file_read_fd(int fd, size_t limit, struct beo_buffer *out);

/* Reads a file that a person saved, "-" being standard input: drops a UTF-8 byte order mark, and
 * refuses UTF-16 and binary data by name. The caller frees the result. */
char *beo_file_read_text(const char *path, size_t limit, struct beo_error *err);

/* Writes everything, waiting if fd is non-blocking. Returns -1 with errno set on failure. */
int beo_file_write_fd(int fd, const void *bytes, size_t length);

/* Replaces path by write, sync and rename, so that a reader sees the old content or the new.
 * A symbolic link at path is followed. mode is exact, whatever the umask. */
int beo_file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                     struct beo_error *err);

/* The same for a text, but leaves a file that already holds it alone. Returns 1 if it wrote. */
int beo_file_update(const char *path, const char *text, mode_t mode, struct beo_error *err);

/* Like mkdir -p. New parents get 0755 and a new last folder gets mode, whatever the umask. */
int beo_file_make_folder(const char *path, mode_t mode, struct beo_error *err);

/* Like rm -rf. */
int beo_file_remove_tree(const char *path, struct beo_error *err);

/* Creates path and locks it. Returns a descriptor that holds the lock until closed, or -1;
 * errno is EWOULDBLOCK if wait is false and another process holds it. */
int beo_file_lock(const char *path, bool wait, struct beo_error *err);

#endif
