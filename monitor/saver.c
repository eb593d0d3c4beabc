#include "monitor/saver.h"

#include "monitor/ingest.h"
#include "monitor/rrdfile.h"
#include "monitor/store.h"

#include <string.h>
#include <sys/statvfs.h>

/* A batch shares the journal's two syncs, so nodes are written in groups of this many. */
#define BATCH_NODES 256
#define PERIOD_S 60
#define FIRST_ROWS 3 /* a new file appears this soon */
#define SWAMPED_ROWS 100000
#define BUSY_RETRY_MS 1000
#define FAILED_RETRY_MS 5000
#define BUSY_PATIENCE_MS 60000
#define FULL_DISK_BYTES (1 << 20)
#define ROOMY_DISK_BYTES (4 << 20)

struct beo_saver {
    struct beo_daemon *daemon;
    void (*on_idle)(void *context);
    void *context;
    struct beo_store *store;
    struct beo_list columns;
    uint64_t ticks;
    size_t next_node;
    bool flushing;
    bool disk_full;

    /* The batch: a write for each node's first sealed chunk, and one more for its own metrics. */
    bool busy;
    uv_work_t work;
    struct beo_tracked *nodes[BATCH_NODES];
    size_t node_count;
    struct beo_write writes[2 * BATCH_NODES];
    size_t write_count;
};

struct beo_saver *beo_saver_create(struct beo_daemon *daemon, void (*on_idle)(void *context),
                                   void *context)
{
    struct beo_saver *saver = beo_alloc(1, sizeof *saver);
    saver->daemon = daemon;
    saver->on_idle = on_idle;
    saver->context = context;
    saver->work.data = saver;
    saver->store = beo_store_create(daemon->places->state);
    for (size_t id = 0; id < BEO_METRIC_COUNT; id++)
        beo_list_add(&saver->columns, beo_metrics[id].column);
    return saver;
}

void beo_saver_destroy(struct beo_saver *saver)
{
    if (!saver)
        return;
    beo_store_destroy(saver->store);
    beo_list_free(&saver->columns);
    free(saver);
}

bool beo_saver_busy(const struct beo_saver *saver)
{
    return saver->busy;
}

bool beo_saver_swamped(const struct beo_saver *saver)
{
    const struct beo_roster *roster = saver->daemon->roster;
    size_t rows = 0;
    for (size_t i = 0; i < roster->count; i++) {
        const struct beo_tracked *node = roster->nodes[i];
        if (node->feed.sealed && !node->failing_ms)
            rows += node->feed.row_count;
    }
    return rows > SWAMPED_ROWS;
}

static void add_to_batch(struct beo_saver *saver, struct beo_tracked *node)
{
    const char *state = saver->daemon->places->state;
    struct beo_chunk *chunk = node->feed.sealed;
    saver->nodes[saver->node_count++] = node;
    saver->writes[saver->write_count++] = (struct beo_write){
        .path = beo_rrd_path(state, node->name, false),
        .columns = &saver->columns,
        .rows = &chunk->rows,
    };
    if (chunk->own_rows.count)
        saver->writes[saver->write_count++] = (struct beo_write){
            .path = beo_rrd_path(state, node->name, true),
            .columns = &chunk->own_columns,
            .rows = &chunk->own_rows,
        };
}

/* Returns whether there is anything to write. */
static bool gather(struct beo_saver *saver, struct beo_tracked **nodes, size_t count,
                   int64_t now_ms)
{
    saver->node_count = saver->write_count = 0;
    for (size_t i = 0; i < count && saver->node_count < BATCH_NODES; i++) {
        struct beo_tracked *node = nodes[saver->next_node++ % count];
        if (node && node->feed.sealed && node->retry_ms <= now_ms)
            add_to_batch(saver, node);
    }
    return saver->node_count > 0;
}

static void write_batch(uv_work_t *work)
{
    struct beo_saver *saver = work->data;
    beo_store_write(saver->store, saver->writes, saver->write_count,
                    beo_clock_ms(CLOCK_REALTIME) / 1000);
}

/* Returns whether it succeeded, and releases it. */
static bool settle_write(struct beo_saver *saver, struct beo_tracked *node, struct beo_write *write,
                         struct beo_moment now)
{
    struct beo_daemon *daemon = saver->daemon;
    if (write->note)
        beo_announce(daemon->announcer,
                     (struct beo_news){"history", "noted", node->name, write->note,
                                       "history starts again; the old files are kept in rrd/",
                                       false},
                     now);
    bool succeeded = !write->failure;
    if (!succeeded) {
        beo_replace(&daemon->write_error, write->failure);
        node->retry_ms = now.steady_ms + (write->busy ? BUSY_RETRY_MS : FAILED_RETRY_MS);
        /* A reader that holds a file for a moment is no trouble. */
        if (!node->failing_ms)
            node->failing_ms = now.steady_ms + (write->busy ? BUSY_PATIENCE_MS : 0);
    }
    free(write->path);
    free(write->failure);
    free(write->note);
    return succeeded;
}

static void settle_batch(struct beo_saver *saver)
{
    struct beo_moment now = beo_moment_now();
    struct beo_write *write = saver->writes;
    for (size_t i = 0; i < saver->node_count; i++) {
        struct beo_tracked *node = saver->nodes[i];
        struct beo_chunk *chunk = node->feed.sealed;
        node->written = true;
        bool succeeded = settle_write(saver, node, write++, now);
        if (chunk->own_rows.count)
            succeeded &= settle_write(saver, node, write++, now);
        if (!succeeded)
            continue;
        node->failing_ms = 0;
        saver->daemon->counts.rows_stored += chunk->rows.count;
        beo_feed_saved(&node->feed);
        beo_ingest_confirm(node);
    }
}

static void on_written(uv_work_t *work, int status)
{
    (void)status;
    struct beo_saver *saver = work->data;
    saver->busy = false;
    settle_batch(saver);
    saver->on_idle(saver->context);
}

static bool disk_is_full(const char *state, bool was_full)
{
    struct statvfs disk;
    return statvfs(state, &disk) == 0 && disk.f_blocks &&
           (uint64_t)disk.f_bavail * disk.f_frsize <
               (was_full ? ROOMY_DISK_BYTES : FULL_DISK_BYTES);
}

static void review_trouble(struct beo_saver *saver, struct beo_moment now)
{
    struct beo_daemon *daemon = saver->daemon;
    size_t failing = 0, troubled = 0;
    for (size_t i = 0; i < daemon->roster->count; i++) {
        int64_t since_ms = daemon->roster->nodes[i]->failing_ms;
        failing += since_ms != 0;
        troubled += since_ms && since_ms <= now.steady_ms;
    }
    if (!failing)
        beo_replace(&daemon->write_error, NULL);
    char *trouble = NULL;
    saver->disk_full = disk_is_full(daemon->places->state, saver->disk_full);
    if (saver->disk_full)
        trouble = beo_format("the head's disk is full%s; free some space for %s",
                             troubled ? ", so history is held back" : "", daemon->places->state);
    else if (troubled)
        trouble = beo_format("history is held back: %s", daemon->write_error);
    if (!trouble != !daemon->disk_trouble)
        beo_announce(daemon->announcer,
                     (struct beo_news){"storage", trouble ? "raised" : "cleared", NULL,
                                       trouble ? trouble : "history is stored again", NULL, false},
                     now);
    free(daemon->disk_trouble);
    daemon->disk_trouble = trouble;
}

void beo_saver_write(struct beo_saver *saver)
{
    if (saver->busy)
        return;
    struct beo_roster *roster = saver->daemon->roster;
    struct beo_moment now = beo_moment_now();
    saver->busy = gather(saver, roster->nodes, roster->count, now.steady_ms);
    if (saver->busy) {
        uv_queue_work(saver->daemon->loop, &saver->work, write_batch, on_written);
    } else if (saver->flushing) {
        saver->flushing = false;
        review_trouble(saver, now);
        saver->daemon->counts.flushes++;
    }
}

void beo_saver_tick(struct beo_saver *saver, struct beo_moment now)
{
    struct beo_roster *roster = saver->daemon->roster;
    size_t groups = (roster->count + BATCH_NODES - 1) / BATCH_NODES;
    size_t second = (size_t)(++saver->ticks % PERIOD_S);
    for (size_t i = 0; i < roster->count; i++) {
        struct beo_tracked *node = roster->nodes[i];
        if (i / BATCH_NODES * PERIOD_S / groups == second ||
            (!node->written && !node->feed.sealed && node->feed.row_count >= FIRST_ROWS))
            beo_feed_seal(&node->feed);
    }
    review_trouble(saver, now);
    beo_saver_write(saver);
}

static void make_due(struct beo_tracked **nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i])
            continue;
        beo_feed_seal(&nodes[i]->feed);
        nodes[i]->retry_ms = 0;
    }
}

void beo_saver_flush(struct beo_saver *saver)
{
    make_due(saver->daemon->roster->nodes, saver->daemon->roster->count);
    saver->flushing = true;
    beo_saver_write(saver);
}

void beo_saver_drain(struct beo_saver *saver, struct beo_tracked **nodes, size_t count)
{
    make_due(nodes, count);
    /* A write that fails is due again only after this moment, so each is tried once. */
    int64_t began_ms = beo_moment_now().steady_ms;
    while (gather(saver, nodes, count, began_ms)) {
        write_batch(&saver->work);
        settle_batch(saver);
    }
}
