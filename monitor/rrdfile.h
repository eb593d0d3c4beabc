/* rrdfile.h - where the RRD files are, how they are laid out, and reading them.
 *
 * librrd's own reader takes a lock that makes an update fail, and trusts the row pointers in a
 * damaged header. This one uses only the structs that librrd publishes, and takes no lock. */
#ifndef BEO_MONITOR_RRDFILE_H
#define BEO_MONITOR_RRDFILE_H

#include "common/error.h"
#include "common/names.h"

#define BEO_RRD_MAX_ARCHIVES 16

struct beo_archive {
    int64_t step_s;
    int64_t rows;
    int64_t view_s; /* how far back it is used; the rest is slack */
};

/* The archives of a new file, finest first. Each step divides the next. */
#define BEO_ARCHIVE_COUNT 5
extern const struct beo_archive beo_archives[BEO_ARCHIVE_COUNT];

/* STATE/rrd/NODE.rrd, or for the node's own metrics STATE/rrd/own/NODE.rrd. The caller frees it. */
char *beo_rrd_path(const char *state, const char *node, bool own);

struct beo_rrd {
    int fd;
    void *header; /* as it was when opened */
    size_t header_size;
    int64_t file_size;
    bool sparse;
    int64_t last_update;
    size_t column_count;
    size_t archive_count;
    struct beo_rrd_archive {
        int64_t step_s; /* 0 if it holds something other than averages */
        int64_t rows;
        int64_t newest_row;
        int64_t offset;
    } archives[BEO_RRD_MAX_ARCHIVES];
};

/* After a failure errno is EBADMSG if the file is damaged. Close rrd either way. */
int beo_rrd_open(struct beo_rrd *rrd, const char *path, struct beo_error *err);
void beo_rrd_close(struct beo_rrd *rrd);

const char *beo_rrd_column(const struct beo_rrd *rrd, size_t column);
/* BEO_NOT_FOUND if there is none. */
size_t beo_rrd_find(const struct beo_rrd *rrd, const char *name);

/* Which row of the archive ends at time, which it must cover. */
int64_t beo_rrd_slot(const struct beo_rrd *rrd, const struct beo_rrd_archive *archive,
                     int64_t time);

/* Calls visit, oldest first, with each stored row of that step that ends in (from, to]. Returns
 * the time up to which the archive has dealt with the range: from, if it holds none of it. */
typedef void beo_rrd_visit(void *context, int64_t time, int64_t step_s, const double *values);
int64_t beo_rrd_read(const struct beo_rrd *rrd, int64_t step_s, int64_t from, int64_t to,
                     beo_rrd_visit *visit, void *context);

/* True if no update has begun since the file was opened, so that what was read can be trusted. */
bool beo_rrd_unchanged(const struct beo_rrd *rrd);

#endif
