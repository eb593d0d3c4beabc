/* store.h - write rows to RRD files so that no crash, power cut or clock step loses history.
 * All calls block; use a store on one thread at a time. */
#ifndef BEO_MONITOR_STORE_H
#define BEO_MONITOR_STORE_H

#include "common/error.h"
#include "common/list.h"
#include "monitor/rows.h"

/* A file takes no more data sources than this, however often a node renames its own metrics. */
#define BEO_STORE_MAX_COLUMNS 128

struct beo_store;

struct beo_write {
    /* Set by the caller. A batch names each file once. */
    char *path;
    const struct beo_list *columns; /* of the rows */
    const struct beo_rows *rows;    /* not empty, and with no leap in time */

    /* Results; the caller frees the texts. */
    char *failure; /* NULL once the rows are on disk; otherwise write them again later */
    bool busy;     /* the failure was only that a reader held the file */
    char *note;    /* something that the owner should hear of, or NULL */
};

/* Undoes any batch that was interrupted; if it cannot yet, writes fail until it can. */
struct beo_store *beo_store_create(const char *state);
/* Accepts NULL. */
void beo_store_destroy(struct beo_store *store);

/* Creates files and adds columns as needed, starts damaged files again, and skips rows whose times
 * are stored already. now is the head's wall clock, in seconds. */
void beo_store_write(struct beo_store *store, struct beo_write *writes, size_t count, int64_t now);

#endif
