#include "monitor/rrdfile.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define RRD_EXPORT_DEPRECATED /* the only way to the structs of the file format */
#include <rrd.h>

#define HOUR INT64_C(3600)
#define DAY (24 * HOUR)
#define MAX_COLUMNS 1024
#define READ_BYTES 65536

const struct beo_archive beo_archives[BEO_ARCHIVE_COUNT] = {
    {1, 4560, 4500},       {60, 1560, 25 * HOUR},       {600, 1180, 8 * DAY},
    {HOUR, 780, 32 * DAY}, {12 * HOUR, 750, 370 * DAY},
};

char *beo_rrd_path(const char *state, const char *node, bool own)
{
    return beo_format("%s/rrd/%s%s.rrd", state, own ? "own/" : "", node);
}

static const ds_def_t *column_definitions(const struct beo_rrd *rrd)
{
    return (const ds_def_t *)((const stat_head_t *)rrd->header + 1);
}

static size_t live_head_offset(const struct beo_rrd *rrd)
{
    return sizeof(stat_head_t) + rrd->column_count * sizeof(ds_def_t) +
           rrd->archive_count * sizeof(rra_def_t);
}

static bool read_at(const struct beo_rrd *rrd, void *bytes, size_t length, int64_t offset)
{
    return pread(rrd->fd, bytes, length, offset) == (ssize_t)length;
}

/* These three return what is wrong, or NULL. */
static const char *read_header(struct beo_rrd *rrd)
{
    stat_head_t head;
    if (!read_at(rrd, &head, sizeof head, 0))
        return "it is cut short";
    if (memcmp(head.cookie, RRD_COOKIE, sizeof RRD_COOKIE) != 0 ||
        memcmp(head.version, RRD_VERSION3, sizeof RRD_VERSION3) != 0)
        return "it is not an RRD file";
    if (head.float_cookie != FLOAT_COOKIE)
        return "it was made on another architecture";
    if (!head.ds_cnt || head.ds_cnt > MAX_COLUMNS || !head.rra_cnt ||
        head.rra_cnt > BEO_RRD_MAX_ARCHIVES || head.pdp_step != 1)
        return "its header is not one of beo's";
    rrd->column_count = head.ds_cnt;
    rrd->archive_count = head.rra_cnt;
    rrd->header_size = live_head_offset(rrd) + sizeof(live_head_t) +
                       head.ds_cnt * sizeof(pdp_prep_t) +
                       head.rra_cnt * (head.ds_cnt * sizeof(cdp_prep_t) + sizeof(rra_ptr_t));
    rrd->header = beo_resize(NULL, rrd->header_size, 1);
    if (!read_at(rrd, rrd->header, rrd->header_size, 0))
        return "it is cut short";
    rrd->last_update = ((live_head_t *)((char *)rrd->header + live_head_offset(rrd)))->last_up;
    return rrd->last_update > 0 && rrd->last_update < INT64_C(1) << 40 ? NULL : "its time is wrong";
}

static const char *check_columns(const struct beo_rrd *rrd)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    for (size_t i = 0; i < rrd->column_count; i++) {
        const ds_def_t *column = &column_definitions(rrd)[i];
        const char *name = column->ds_nam;
        if (!*name || !memchr(name, '\0', DS_NAM_SIZE) || name[strspn(name, allowed)] ||
            memcmp(column->dst, "GAUGE", sizeof "GAUGE") != 0)
            return "a data source is garbled";
    }
    return NULL;
}

static const char *find_archives(struct beo_rrd *rrd)
{
    const rra_def_t *definitions = (const rra_def_t *)(column_definitions(rrd) + rrd->column_count);
    const rra_ptr_t *pointers =
        (const rra_ptr_t *)((char *)rrd->header + rrd->header_size) - rrd->archive_count;
    int64_t offset = (int64_t)rrd->header_size;
    for (size_t i = 0; i < rrd->archive_count; i++) {
        const rra_def_t *definition = &definitions[i];
        const char *function = definition->cf_nam;
        if (definition->row_cnt > INT32_MAX || pointers[i].cur_row >= definition->row_cnt ||
            !definition->pdp_cnt || definition->pdp_cnt > INT32_MAX)
            return "an archive is garbled";
        bool averages = memcmp(function, "AVERAGE", sizeof "AVERAGE") == 0;
        if (!averages && memcmp(function, "MAX", 4) != 0 && memcmp(function, "MIN", 4) != 0 &&
            memcmp(function, "LAST", 5) != 0)
            return "an archive is garbled";
        rrd->archives[i] = (struct beo_rrd_archive){
            .step_s = averages ? (int64_t)definition->pdp_cnt : 0,
            .rows = (int64_t)definition->row_cnt,
            .newest_row = (int64_t)pointers[i].cur_row,
            .offset = offset,
        };
        offset += rrd->archives[i].rows * (int64_t)(rrd->column_count * sizeof(double));
    }
    return offset <= rrd->file_size ? NULL : "it is cut short";
}

int beo_rrd_open(struct beo_rrd *rrd, const char *path, struct beo_error *err)
{
    memset(rrd, 0, sizeof *rrd);
    struct stat status;
    rrd->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (rrd->fd < 0 || fstat(rrd->fd, &status) < 0)
        return beo_fail_errno(err, "open %s", path);
    rrd->file_size = status.st_size;
    rrd->sparse = status.st_blocks * 512 < status.st_size;
    /* Read-ahead caches large pages, and an update then writes each of them out whole. */
    posix_fadvise(rrd->fd, 0, 0, POSIX_FADV_RANDOM);

    const char *fault = read_header(rrd);
    fault = fault ? fault : check_columns(rrd);
    fault = fault ? fault : find_archives(rrd);
    if (!fault)
        return 0;
    beo_fail(err, "%s is damaged: %s", path, fault);
    errno = EBADMSG;
    return -1;
}

void beo_rrd_close(struct beo_rrd *rrd)
{
    if (rrd->fd >= 0)
        close(rrd->fd);
    free(rrd->header);
    rrd->fd = -1;
    rrd->header = NULL;
}

const char *beo_rrd_column(const struct beo_rrd *rrd, size_t column)
{
    return column_definitions(rrd)[column].ds_nam;
}

size_t beo_rrd_find(const struct beo_rrd *rrd, const char *name)
{
    for (size_t i = 0; i < rrd->column_count; i++)
        if (strcmp(beo_rrd_column(rrd, i), name) == 0)
            return i;
    return BEO_NOT_FOUND;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

int64_t beo_rrd_slot(const struct beo_rrd *rrd, const struct beo_rrd_archive *archive, int64_t time)
{
    int64_t age = rrd->last_update / archive->step_s - time / archive->step_s;
    return (archive->newest_row - age + archive->rows) % archive->rows;
}

int64_t beo_rrd_read(const struct beo_rrd *rrd, int64_t step_s, int64_t from, int64_t to,
                     beo_rrd_visit *visit, void *context)
{
    const struct beo_rrd_archive *archive = NULL;
    for (size_t i = 0; i < rrd->archive_count; i++)
        if (rrd->archives[i].step_s == step_s)
            archive = &rrd->archives[i];
    if (!archive)
        return from;

    /* Rows are numbered by their time over the step. */
    int64_t newest = rrd->last_update / step_s;
    int64_t last = least(newest, to / step_s);
    int64_t next = from / step_s + 1;
    if (next <= newest - archive->rows)
        next = newest - archive->rows + 1;
    if (next > last)
        return from;

    double rows[READ_BYTES / sizeof(double)];
    int64_t row_size = (int64_t)(rrd->column_count * sizeof(double));
    int64_t hinted_until = next; /* the disk works on a long run at once */
    while (next <= last) {
        int64_t slot = beo_rrd_slot(rrd, archive, next * step_s);
        int64_t run = least(last - next + 1, archive->rows - slot);
        int64_t count = least(run, READ_BYTES / row_size);
        if (run > count && next >= hinted_until) {
            posix_fadvise(rrd->fd, archive->offset + slot * row_size, run * row_size,
                          POSIX_FADV_WILLNEED);
            hinted_until = next + run;
        }
        if (!read_at(rrd, rows, (size_t)(count * row_size), archive->offset + slot * row_size))
            break;
        for (size_t i = 0; i < (size_t)count; i++)
            visit(context, next++ * step_s, step_s, rows + i * rrd->column_count);
    }
    return last * step_s;
}

bool beo_rrd_unchanged(const struct beo_rrd *rrd)
{
    /* An update holds a write lock throughout, and moves the time last of all. */
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    if (fcntl(rrd->fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
        return false;
    live_head_t live;
    return read_at(rrd, &live, sizeof live, (int64_t)live_head_offset(rrd)) &&
           live.last_up == rrd->last_update;
}
