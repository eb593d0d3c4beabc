/* Free space: of the root file system, and of the fullest local one. */
#include "agents/collector.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MOUNTS_MAX 64

/* Only these are asked: a network or FUSE mount can block without limit, and an image is always
 * full. */
static const char local_types[] =
    " bcachefs btrfs exfat ext2 ext3 ext4 f2fs jffs2 jfs nilfs2 ntfs3 "
    "reiserfs ubifs vfat xfs zfs ";

struct mount {
    char *path;
    char *device;
    char type[16];
};

struct space {
    struct mount mounts[MOUNTS_MAX]; /* the first is the root */
    size_t count;
    uint64_t survey_ms;
};

static void close_space(void *state)
{
    struct space *space = state;
    for (; space->count > 0; space->count--) {
        free(space->mounts[space->count - 1].path);
        free(space->mounts[space->count - 1].device);
    }
}

/* The kernel writes a blank in a path as \040. */
static void unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; to++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
}

static void add_mount(struct space *space, char *line)
{
    const char *device = strsep(&line, " ");
    char *path = strsep(&line, " ");
    const char *type = strsep(&line, " ");
    if (!line || path[0] != '/')
        return;
    unescape(path);
    char key[24];
    snprintf(key, sizeof key, " %.20s ", type);
    bool local = strstr(local_types, key) && beo_text_starts(line, "rw");
    /* A later mount hides an earlier one at the same place. */
    size_t at = 0;
    while (at < space->count && strcmp(space->mounts[at].path, path) != 0)
        at++;
    if (at == space->count) {
        for (size_t i = 0; i < space->count; i++)
            local &= !beo_text_equal(space->mounts[i].device, device);
        if (!local || space->count == MOUNTS_MAX)
            return;
        space->mounts[space->count++] = (struct mount){.path = beo_strdup(path)};
    }
    beo_replace(&space->mounts[at].device, local || at == 0 ? device : NULL);
    snprintf(space->mounts[at].type, sizeof space->mounts[at].type, "%.15s", type);
}

static void survey(struct space *space, struct beo_reading *reading)
{
    close_space(space);
    space->mounts[space->count++] = (struct mount){.path = beo_strdup("/")};
    char *cursor = beo_source_read(reading->root, reading->text, "proc/mounts");
    for (char *line; cursor && (line = strsep(&cursor, "\n"));)
        add_mount(space, line);
}

/* The mount is not kept open, so that it can be unmounted. */
static bool measure(int root, const char *path, struct statvfs *status)
{
    int fd = path[1] ? openat(root, path + 1, O_PATH | O_CLOEXEC) : root;
    bool known = fd >= 0 && fstatvfs(fd, status) == 0 && status->f_blocks > 0;
    if (fd >= 0 && fd != root)
        close(fd);
    return known;
}

static void read_space(void *state, struct beo_reading *reading)
{
    struct space *space = state;
    uint64_t *raw = reading->sample->raw;
    if (beo_period_due(&space->survey_ms, reading->now_ms, BEO_SURVEY_MS))
        survey(space, reading);
    for (size_t i = 0; i < space->count; i++) {
        const struct mount *mount = &space->mounts[i];
        struct statvfs status;
        if ((i > 0 && !mount->device) || !measure(reading->root, mount->path, &status))
            continue;
        uint64_t total = (uint64_t)status.f_blocks * status.f_frsize;
        uint64_t available = (uint64_t)status.f_bavail * status.f_frsize;
        /* As df has it: the blocks kept for root are neither used nor available. */
        uint64_t used = status.f_blocks - status.f_bfree;
        uint64_t usable = used + status.f_bavail;
        uint64_t share = usable ? used * 10000 / usable : 10000;
        if (i == 0) {
            raw[BEO_RAW_DISK_TOTAL_KB] = total / 1024;
            raw[BEO_RAW_DISK_FREE_KB] = available / 1024;
        }
        bool image = (status.f_flag & ST_RDONLY) && status.f_bfree == 0;
        if (!image &&
            (raw[BEO_RAW_DISK_FULLEST] == BEO_UNKNOWN || share > raw[BEO_RAW_DISK_FULLEST]))
            raw[BEO_RAW_DISK_FULLEST] = share;
        if (reading->detail) {
            double *row =
                beo_detail_add(reading->detail, BEO_DETAIL_FILESYSTEM, mount->path, mount->type)
                    ->values;
            row[0] = (double)total;
            row[1] = (double)available;
            row[2] = (double)share / 100;
        }
    }
}

const struct beo_collector beo_collector_space = {"space", sizeof(struct space), read_space,
                                                  .close = close_space};
