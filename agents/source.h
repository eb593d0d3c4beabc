/* source.h - read proc/ and sys/ below a root, which is an open folder. Paths are relative to it.
 * Whatever is missing, unreadable or odd gives NULL or BEO_UNKNOWN. */
#ifndef BEO_AGENTS_SOURCE_H
#define BEO_AGENTS_SOURCE_H

#include "common/buffer.h"
#include "common/list.h"
#include "common/metrics.h"

/* A short file's first line, without blanks at its ends; "" if there is none. */
struct beo_word {
    char text[128];
};

struct beo_word beo_source_word(int root, const char *path, ...) BEO_PRINTF(2, 3);
uint64_t beo_source_number(int root, const char *path, ...) BEO_PRINTF(2, 3);
bool beo_source_exists(int root, const char *path, ...) BEO_PRINTF(2, 3);
/* Changes when the file is written or, for a folder, when an entry comes or goes. */
uint64_t beo_source_stamp(int root, const char *path);
/* The whole file, which replaces the content of text. */
char *beo_source_read(int root, struct beo_buffer *text, const char *path, ...) BEO_PRINTF(3, 4);
/* A folder's entries that start with prefix, but not with a dot, with numbers in natural order.
 * The caller frees the list. */
struct beo_list beo_source_list(int root, const char *prefix, const char *path, ...)
    BEO_PRINTF(3, 4);

/* Whether an entry of sys/class/net or sys/block stands for hardware. */
bool beo_source_physical(int root, const char *folder, const char *name);

/* A file that is read again and again, and so is kept open. A zeroed struct is closed. */
struct beo_held {
    int fd;
    bool open;
    bool generated; /* by the kernel; any other file may be replaced, and is opened each time */
};

/* As beo_source_read(), for files whose lines are short or that the kernel makes in one piece.
 * Keeps working after the right to open the file is gone. */
char *beo_held_read(struct beo_held *held, int root, const char *path, struct beo_buffer *text);
void beo_held_close(struct beo_held *held);

/* The next number on this line, after any blanks. Advances *cursor past it. */
uint64_t beo_scan_number(const char **cursor);
/* The same for a number with two decimals, in hundredths. */
uint64_t beo_scan_hundredths(const char **cursor);
/* What follows key on the first line that starts with it. text may be NULL. */
const char *beo_scan_after(const char *text, const char *key);
uint64_t beo_scan_field(const char *text, const char *key);
/* The start of the next line, or NULL. */
const char *beo_scan_next_line(const char *text);

#endif
