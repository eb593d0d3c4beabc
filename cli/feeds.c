#include "cli/feeds.h"

#include "cli/clusters.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

#include <string.h>
#include <time.h>

#define TICK_MS 250
/* Sites lock an account out after many failed logins, so the pauses grow. */
#define FIRST_PAUSE_S 5
#define LONGEST_PAUSE_S 600
#define LATE_S 4

struct feed {
    struct beo_feeds *feeds;
    char *name;
    struct beo_list argv;
    struct beo_process process;
    double start_at;
    double pause_s;

    /* Under the lock. */
    json_t *view;
    double heard_at;
    bool failed;
    struct beo_error failure;
    int64_t failed_at;
};

struct beo_feeds {
    struct feed *feeds;
    size_t count;
    bool several;
    uv_loop_t loop;
    uv_timer_t ticker;
    uv_async_t stopper;
    uv_thread_t thread;
    uv_mutex_t lock;
    uv_cond_t news;
};

static void add_prefix(json_t *object, const char *key, const char *cluster)
{
    const char *text = json_string_value(json_object_get(object, key));
    json_object_set_new(object, key,
                        text ? json_sprintf("%s/%s", cluster, text) : json_string(cluster));
}

/* The map is then arranged by cluster, and @CLUSTER filters. */
static void qualify(json_t *view, const char *cluster)
{
    const json_t *nodes = json_object_get(view, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        add_prefix(node, "name", cluster);
        json_object_del(node, "switch");
        json_object_set_new(node, "groups", json_pack("[s]", cluster));
    }
}

static void publish(struct feed *feed, json_t *view, const struct beo_error *failure)
{
    uv_mutex_lock(&feed->feeds->lock);
    json_decref(feed->view);
    feed->view = view;
    feed->heard_at = beo_monotonic_seconds();
    if (failure && !feed->failed)
        feed->failed_at = time(NULL);
    feed->failed = failure;
    if (failure)
        feed->failure = *failure;
    uv_cond_broadcast(&feed->feeds->news);
    uv_mutex_unlock(&feed->feeds->lock);
}

static void on_output(struct beo_process *process)
{
    struct feed *feed = process->context;
    struct beo_buffer *out = &process->out;
    const char *end = out->length ? memrchr(out->data, '\n', out->length) : NULL;
    if (!end)
        return;
    const char *earlier = memrchr(out->data, '\n', (size_t)(end - out->data));
    const char *line = earlier ? earlier + 1 : out->data;
    json_t *view = json_loadb(line, (size_t)(end - line), 0, NULL);
    beo_buffer_consume(out, (size_t)(end + 1 - out->data));
    if (!view)
        return;
    if (feed->feeds->several)
        qualify(view, feed->name);
    feed->pause_s = FIRST_PAUSE_S;
    publish(feed, view, NULL);
}

static void on_ended(struct beo_process *process)
{
    struct feed *feed = process->context;
    struct beo_error failure;
    beo_clusters_failure(beo_buffer_text(&process->errors), process->status, &failure);
    beo_text_clean(failure.text, false);
    publish(feed, NULL, &failure);
    beo_process_free(process);
    feed->start_at = beo_monotonic_seconds() + feed->pause_s;
    feed->pause_s = feed->pause_s * 2 < LONGEST_PAUSE_S ? feed->pause_s * 2 : LONGEST_PAUSE_S;
    if (!beo_list_has(&feed->argv, "--batch"))
        beo_list_add(&feed->argv, "--batch");
}

static void on_tick(uv_timer_t *timer)
{
    struct beo_feeds *feeds = timer->loop->data;
    for (struct feed *feed = feeds->feeds; feed < feeds->feeds + feeds->count; feed++) {
        if (feed->process.child || beo_monotonic_seconds() < feed->start_at)
            continue;
        feed->process = (struct beo_process){.argv = (const char *const *)feed->argv.items,
                                             .on_output = on_output,
                                             .on_exit = on_ended,
                                             .context = feed};
        beo_process_start(&feeds->loop, &feed->process);
    }
}

static void on_stop(uv_async_t *stopper)
{
    struct beo_feeds *feeds = stopper->loop->data;
    for (size_t i = 0; i < feeds->count; i++)
        beo_process_cancel(&feeds->feeds[i].process);
    uv_close((uv_handle_t *)&feeds->ticker, NULL);
    uv_close((uv_handle_t *)stopper, NULL);
}

static void read_feeds(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
}

struct beo_feeds *beo_feeds_start(const struct beo_cli *cli, const struct beo_names *clusters,
                                  bool several)
{
    struct beo_feeds *feeds = beo_alloc(1, sizeof *feeds);
    feeds->feeds = beo_alloc(clusters->count, sizeof *feeds->feeds);
    feeds->count = clusters->count;
    feeds->several = several;
    for (size_t i = 0; i < feeds->count; i++) {
        struct feed *feed = &feeds->feeds[i];
        *feed = (struct feed){feeds, beo_strdup(clusters->items[i]), .pause_s = FIRST_PAUSE_S};
        beo_clusters_command(cli, feed->name, &feed->argv);
        beo_list_split(&feed->argv, several ? "--json --follow --batch" : "--json --follow", " ");
    }
    uv_mutex_init(&feeds->lock);
    uv_cond_init(&feeds->news);
    uv_loop_init(&feeds->loop);
    feeds->loop.data = feeds;
    uv_async_init(&feeds->loop, &feeds->stopper, on_stop);
    uv_timer_init(&feeds->loop, &feeds->ticker);
    uv_timer_start(&feeds->ticker, on_tick, 0, TICK_MS);
    if (uv_thread_create(&feeds->thread, read_feeds, &feeds->loop) != 0)
        abort();
    return feeds;
}

int beo_feeds_wait(struct beo_feeds *feeds, struct beo_error *err)
{
    uv_mutex_lock(&feeds->lock);
    for (size_t i = 0; i < feeds->count; i++)
        while (!feeds->feeds[i].view && !feeds->feeds[i].failed)
            uv_cond_wait(&feeds->news, &feeds->lock);
    bool failed = !feeds->several && feeds->feeds->failed;
    if (failed)
        *err = feeds->feeds->failure;
    uv_mutex_unlock(&feeds->lock);
    return failed ? -1 : 0;
}

/* Old figures must not pass for live ones. */
static int check(const struct feed *feed, struct beo_error *err)
{
    double silence = beo_monotonic_seconds() - feed->heard_at;
    if (!feed->view)
        return beo_fail(err, "%s", feed->failed ? feed->failure.text : "connecting");
    if (silence > json_number_value(json_object_get(feed->view, "interval_s")) + LATE_S)
        return beo_fail(err, "its head has stopped answering");
    return 0;
}

/* Published views are never changed, so their nodes can be shared. */
static void add_feed(const struct feed *feed, json_t *nodes, struct beo_buffer *trouble)
{
    struct beo_error why;
    if (check(feed, &why) < 0) {
        json_int_t since = feed->failed ? feed->failed_at : time(NULL);
        json_array_append_new(nodes,
                              json_pack("{ss ss s[s] s[{ss ss sI}]}", "name", feed->name, "state",
                                        "unknown", "groups", feed->name, "alerts", "kind",
                                        "cluster", "message", why.text, "since", since));
        return;
    }
    const char *own = json_string_value(json_object_get(feed->view, "trouble"));
    if (own)
        beo_buffer_printf(trouble, "%s%s: %s", trouble->length ? "; " : "", feed->name, own);
    json_array_extend(nodes, json_object_get(feed->view, "nodes"));
}

json_t *beo_feeds_view(struct beo_feeds *feeds, struct beo_error *err)
{
    struct beo_buffer trouble = {0};
    json_t *view = NULL;
    uv_mutex_lock(&feeds->lock);
    if (feeds->several || check(feeds->feeds, err) == 0) {
        json_t *nodes = json_array();
        for (size_t i = 0; i < feeds->count; i++)
            add_feed(&feeds->feeds[i], nodes, &trouble);
        view = json_pack("{sI ss? so}", "time", (json_int_t)time(NULL), "trouble", trouble.data,
                         "nodes", nodes);
    }
    uv_mutex_unlock(&feeds->lock);
    beo_buffer_free(&trouble);
    return view;
}

void beo_feeds_stop(struct beo_feeds *feeds)
{
    if (!feeds)
        return;
    uv_async_send(&feeds->stopper);
    uv_thread_join(&feeds->thread);
    uv_loop_close(&feeds->loop);
    for (size_t i = 0; i < feeds->count; i++) {
        json_decref(feeds->feeds[i].view);
        beo_list_free(&feeds->feeds[i].argv);
        free(feeds->feeds[i].name);
    }
    uv_cond_destroy(&feeds->news);
    uv_mutex_destroy(&feeds->lock);
    free(feeds->feeds);
    free(feeds);
}
