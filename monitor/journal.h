/* journal.h - undo for RRD updates that a crash or a power cut interrupts.
 *
 * If a file's header reaches the disk and its rows do not, the file claims times that it lacks and
 * refuses them when agents send them again. So the headers are saved here before a batch, and put
 * back unless the batch was synced. All calls block. */
#ifndef BEO_MONITOR_JOURNAL_H
#define BEO_MONITOR_JOURNAL_H

#include "monitor/rrdfile.h"

struct beo_journal;

/* Needs no disk space yet. */
struct beo_journal *beo_journal_create(const char *state);
/* Accepts NULL. */
void beo_journal_destroy(struct beo_journal *journal);

/* Notes the header of a file below the state folder for the next beo_journal_begin(). */
void beo_journal_add(struct beo_journal *journal, const char *path, const struct beo_rrd *rrd);
/* Once this succeeds the files may be updated. */
int beo_journal_begin(struct beo_journal *journal, struct beo_error *err);
/* Call it when the files are synced. Once it succeeds their rows may be confirmed. */
int beo_journal_end(struct beo_journal *journal, struct beo_error *err);
/* Puts back the headers of a batch that began and did not end, if there is one. */
int beo_journal_undo(struct beo_journal *journal, struct beo_error *err);

#endif
