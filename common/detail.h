/* detail.h - what a node reports only while someone is looking: a list of rows of several kinds.
 * Needs libc only. */
#ifndef BEO_COMMON_DETAIL_H
#define BEO_COMMON_DETAIL_H

#include "common/buffer.h"
#include "common/metrics.h"

/* Part of the wire format: add kinds, and values within a kind, only at the end. */
enum beo_detail_kind {
    /*                        name          text            values */
    BEO_DETAIL_CORE,       /* "17"          ""              busy, user, system, iowait, steal (%) */
    BEO_DETAIL_INTERFACE,  /* "eth0"        "up", "down"    rx, tx (B/s), errors, drops (/s),
                                                            Mbit/s, 1 if in the node's total */
    BEO_DETAIL_RDMA,       /* "mlx5_0/1"    "active"        rx, tx (B/s), errors (/s), Mbit/s */
    BEO_DETAIL_DISK,       /* "nvme0n1"     ""              read, write (B/s), busy (%) */
    BEO_DETAIL_FILESYSTEM, /* "/scratch"    "ext4"          total, free (B), used (%) */
    BEO_DETAIL_SENSOR,     /* "coretemp"    "Package id 0"  degrees Celsius */
    BEO_DETAIL_PROCESS,    /* "solver"      its user        pid, CPU (100 is one core), resident
                                                            bytes; busiest first */
    BEO_DETAIL_NOTE,       /* a source      why it is unknown or was refused */
    BEO_DETAIL_KIND_COUNT
};

#define BEO_DETAIL_VALUES 6
#define BEO_DETAIL_ROWS_MAX 2048

/* Decoded texts are free of control characters and invalid UTF-8. Unknown values are NaN. */
struct beo_detail_row {
    enum beo_detail_kind kind;
    char name[48];
    char text[100];
    double values[BEO_DETAIL_VALUES];
};

/* Rows of one kind are adjacent. A zeroed struct is empty. */
struct beo_detail {
    struct beo_detail_row *rows;
    size_t count;
};

/* Names for JSON and headings. text is NULL if the kind has none; so is an unused value's name. */
struct beo_detail_layout {
    const char *kind; /* "interfaces" */
    const char *text; /* "state" */
    struct {
        const char *name; /* "rx_bytes_per_s" */
        enum beo_unit unit;
    } values[BEO_DETAIL_VALUES];
};

extern const struct beo_detail_layout beo_detail_layouts[BEO_DETAIL_KIND_COUNT];

/* Appends a row with unknown values, cutting texts that are too long. The pointer is good until
 * the next call. */
struct beo_detail_row *beo_detail_add(struct beo_detail *detail, enum beo_detail_kind kind,
                                      const char *name, const char *text);
/* Leaves it empty and usable. */
void beo_detail_free(struct beo_detail *detail);

/* Appends at most BEO_DETAIL_ROWS_MAX rows and 60,000 bytes. Values keep two decimals. */
void beo_detail_encode(const struct beo_detail *detail, struct beo_buffer *out);
/* Replaces the content of detail, skipping kinds and values of later releases. Returns -1, with
 * detail empty, if the bytes are malformed. */
int beo_detail_decode(struct beo_detail *detail, const void *bytes, size_t length);

#endif
