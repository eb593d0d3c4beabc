#include "monitor/daemon.h"

#include "common/text.h"
#include "common/units.h"
#include "monitor/ingest.h"
#include "monitor/prometheus.h"
#include "monitor/queries.h"
#include "monitor/renames.h"
#include "monitor/rrdmake.h"
#include "monitor/saver.h"
#include "monitor/watchman.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Agents sample on the second, so by the half all have reported. */
#define TICK_PHASE_MS 500
#define WORTHWHILE_SAMPLES 64
#define GATHER_MS 3
#define STALL_MS 2500
#define RETIME_STEP_MS 100
#define NOTABLE_STEP_MS 2000
#define CLOCK_TROUBLE_MS 600000

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1};

struct run {
    struct beo_daemon daemon;
    struct beo_notifier *notifier;
    struct beo_queries *queries;
    struct beo_prometheus *prometheus;
    char *prometheus_at;
    char *pid_path;
    uv_timer_t timer;
    uv_check_t check;
    uint64_t samples_seen;
    uv_signal_t signals[BEO_COUNT(signal_numbers)];
    struct beo_moment last_tick;
    int64_t clock_trouble_until_ms;
    struct beo_node_status *statuses; /* room for a snapshot */
    bool episodes_changed;
    /* These two wait for the saver. */
    bool reload_wanted;
    bool stop_wanted;
};

const char *beo_daemon_trouble(const struct beo_daemon *daemon)
{
    return daemon->disk_trouble ? daemon->disk_trouble : daemon->clock_trouble;
}

void beo_daemon_snapshot(const struct beo_daemon *daemon, struct beo_moment now,
                         struct beo_node_status *nodes, struct beo_snapshot *snapshot)
{
    memset(snapshot, 0, sizeof *snapshot);
    beo_roster_snapshot(daemon->roster, now, nodes, snapshot);
    const char *trouble = beo_daemon_trouble(daemon);
    snprintf(snapshot->trouble, sizeof snapshot->trouble, "%s", trouble ? trouble : "");
    beo_text_clean(snapshot->trouble, false); /* it may be cut within a character */
}

static void note(struct run *run, const char *kind, const char *message, bool quiet)
{
    beo_announce(run->daemon.announcer,
                 (struct beo_news){kind, "noted", NULL, message, NULL, quiet}, beo_moment_now());
}

static void on_undelivered(void *context, const char *why)
{
    note(context, "notify", why, true);
}

/* Returns whether agents need the time again. */
static bool check_clocks(struct run *run, struct beo_moment now)
{
    struct beo_daemon *daemon = &run->daemon;
    int64_t elapsed_ms = now.steady_ms - run->last_tick.steady_ms;
    int64_t step_ms = now.wall_ms - run->last_tick.wall_ms - elapsed_ms;
    run->last_tick = now;
    if (elapsed_ms > STALL_MS)
        beo_roster_excuse(daemon->roster, now);
    if (now.steady_ms > run->clock_trouble_until_ms)
        beo_replace(&daemon->clock_trouble, NULL);
    if (llabs(step_ms) >= NOTABLE_STEP_MS) {
        free(daemon->clock_trouble);
        daemon->clock_trouble =
            beo_format("the head's clock stepped %s by %s", step_ms < 0 ? "back" : "forward",
                       beo_show_duration((double)llabs(step_ms) / 1000).text);
        run->clock_trouble_until_ms = now.steady_ms + CLOCK_TROUBLE_MS;
        note(run, "clock", daemon->clock_trouble, true);
    }
    return llabs(step_ms) >= RETIME_STEP_MS;
}

/* Samples come in a burst on the second. Waking for each costs more than handling it, so after a
 * few the loop lets others gather. */
static void after_reading(uv_check_t *check)
{
    struct run *run = check->data;
    uint64_t count = run->daemon.counts.samples - run->samples_seen;
    run->samples_seen += count;
    if (count > 0 && count < WORTHWHILE_SAMPLES && count < run->daemon.roster->count / 2)
        uv_sleep(GATHER_MS);
}

static void on_tick(uv_timer_t *timer);
static void close_all(struct run *run);

static void schedule_tick(struct run *run)
{
    uv_update_time(run->daemon.loop);
    int64_t wait_ms = 1000 - (beo_clock_ms(CLOCK_REALTIME) + 1000 - TICK_PHASE_MS) % 1000;
    /* A timer that fired a moment early has had its turn. */
    uv_timer_start(&run->timer, on_tick, (uint64_t)(wait_ms < 50 ? wait_ms + 1000 : wait_ms), 0);
}

static void on_tick(uv_timer_t *timer)
{
    struct run *run = timer->data;
    struct beo_daemon *daemon = &run->daemon;
    /* With its pid file gone nobody could stop it, and it would hold the port for good. */
    if (access(run->pid_path, F_OK) < 0 && errno == ENOENT && !beo_saver_busy(daemon->saver)) {
        note(run, "monitor", "stopped, because its pid file was removed", true);
        close_all(run);
        return;
    }
    struct beo_moment now = beo_moment_now();
    beo_ingest_tick(daemon->ingest, now, check_clocks(run, now));

    struct beo_snapshot snapshot;
    beo_daemon_snapshot(daemon, now, run->statuses, &snapshot);
    struct beo_row totals = {.time = snapshot.time, .span = 1};
    beo_row_fill_metrics(&totals, snapshot.totals);
    beo_recent_add(&daemon->totals, &totals);

    run->episodes_changed |= beo_watchman_look(daemon, &snapshot, now);
    /* An episode is recorded only once it is announced: better twice than never. */
    if (beo_announcer_tick(daemon->announcer, now) && run->episodes_changed)
        run->episodes_changed = beo_watchman_save(daemon, NULL) < 0;
    beo_saver_tick(daemon->saver, now);
    beo_prometheus_tick(run->prometheus);
    schedule_tick(run);
}

static int serve_prometheus(struct run *run, const char *where, struct beo_error *err)
{
    if (beo_text_equal(where, run->prometheus_at))
        return 0;
    beo_prometheus_close(run->prometheus);
    run->prometheus = where ? beo_prometheus_open(&run->daemon, where, err) : NULL;
    beo_replace(&run->prometheus_at, run->prometheus ? where : NULL);
    return where && !run->prometheus ? -1 : 0;
}

/* Acts on a new roster. Nothing here is worth giving up the live view for. */
static void settle_in(struct run *run)
{
    struct beo_daemon *daemon = &run->daemon;
    const struct beo_monitor_settings *settings = &daemon->roster->cluster->monitor;
    run->statuses = beo_resize(run->statuses, daemon->roster->count + 1, sizeof *run->statuses);
    beo_notifier_configure(run->notifier, settings);
    struct beo_error err;
    if (beo_rrd_make_folders(daemon->places->state, &err) < 0 ||
        beo_renames_apply(daemon->places->state, daemon->roster, &err) < 0)
        note(run, "monitor", err.text, true);
    if (serve_prometheus(run, settings->prometheus, &err) < 0)
        beo_replace(&daemon->reload_error, beo_text_clean(err.text, true));
}

static void reload(struct run *run)
{
    struct beo_daemon *daemon = &run->daemon;
    struct beo_error err;
    struct beo_moment now = beo_moment_now();
    struct beo_roster *roster = beo_roster_load(daemon->places, now, &err);
    beo_replace(&daemon->reload_error, NULL);
    if (!roster || beo_ingest_listen(daemon->ingest, roster->address, roster->port, &err) < 0) {
        beo_replace(&daemon->reload_error, beo_text_clean(err.text, true));
        beo_roster_destroy(roster);
    } else {
        struct beo_roster *old = daemon->roster;
        beo_roster_take_over(roster, old);
        daemon->roster = roster;
        for (size_t i = 0; i < old->count; i++)
            if (old->nodes[i])
                beo_ingest_drop(old->nodes[i]);
        beo_saver_drain(daemon->saver, old->nodes, old->count);
        beo_roster_destroy(old);
        settle_in(run);
        beo_ingest_tick(daemon->ingest, now, true);
    }
    if (daemon->reload_error)
        note(run, "monitor", daemon->reload_error, true);
    daemon->counts.reloads++;
}

/* Lets the loop run out. */
static void close_all(struct run *run)
{
    beo_ingest_close(run->daemon.ingest);
    beo_queries_close(run->queries);
    beo_prometheus_close(run->prometheus);
    uv_close((uv_handle_t *)&run->timer, NULL);
    uv_close((uv_handle_t *)&run->check, NULL);
    for (size_t i = 0; i < BEO_COUNT(run->signals); i++)
        uv_close((uv_handle_t *)&run->signals[i], NULL);
    beo_notifier_hurry(run->notifier);
    beo_announcer_destroy(run->daemon.announcer);
    if (run->episodes_changed)
        beo_watchman_save(&run->daemon, NULL);
}

static void carry_on(void *context)
{
    struct run *run = context;
    struct beo_daemon *daemon = &run->daemon;
    if (beo_saver_busy(daemon->saver))
        return;
    if (run->stop_wanted) {
        beo_saver_drain(daemon->saver, daemon->roster->nodes, daemon->roster->count);
        note(run, "monitor", "stopped", true);
        close_all(run);
        return;
    }
    if (run->reload_wanted)
        reload(run);
    run->reload_wanted = false;
    beo_saver_write(daemon->saver);
    beo_ingest_fetch(daemon->ingest);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct run *run = handle->data;
    if (number == SIGUSR1) {
        beo_saver_flush(run->daemon.saver);
        return;
    }
    *(number == SIGHUP ? &run->reload_wanted : &run->stop_wanted) = true;
    carry_on(run);
}

static int open_all(struct run *run, struct beo_error *err)
{
    struct beo_daemon *daemon = &run->daemon;
    uv_timer_init(daemon->loop, &run->timer);
    uv_check_init(daemon->loop, &run->check);
    run->timer.data = run->check.data = run;
    for (size_t i = 0; i < BEO_COUNT(run->signals); i++) {
        uv_signal_init(daemon->loop, &run->signals[i]);
        run->signals[i].data = run;
        uv_signal_start(&run->signals[i], on_signal, signal_numbers[i]);
    }
    run->notifier = beo_notifier_create(daemon->loop, on_undelivered, run);
    daemon->announcer = beo_announcer_create(daemon->places, run->notifier);
    daemon->saver = beo_saver_create(daemon, carry_on, run);
    run->last_tick = daemon->started = beo_moment_now();
    daemon->roster = beo_roster_load(daemon->places, daemon->started, err);
    if (!daemon->roster)
        return -1;
    daemon->ingest = beo_ingest_create(daemon);
    if (beo_ingest_listen(daemon->ingest, daemon->roster->address, daemon->roster->port, err) < 0)
        return -1;
    run->queries = beo_queries_open(daemon, err);
    if (!run->queries)
        return -1;
    note(run, "monitor", "started", true);
    settle_in(run);
    if (daemon->reload_error)
        note(run, "monitor", daemon->reload_error, true);
    beo_watchman_load(daemon);
    uv_check_start(&run->check, after_reading);
    schedule_tick(run);
    return 0;
}

int beo_daemon_run(const struct beo_places *places, void (*on_ready)(void *context), void *context,
                   struct beo_error *err)
{
    uv_loop_t loop;
    int failure = uv_loop_init(&loop);
    if (failure)
        return beo_fail(err, "start an event loop: %s", uv_strerror(failure));
    struct run run = {.daemon = {.loop = &loop, .places = places}};
    struct beo_daemon *daemon = &run.daemon;
    run.pid_path = beo_format("%s/monitor.pid", places->state);
    int result = open_all(&run, err);
    if (result == 0)
        on_ready(context);
    else
        close_all(&run);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);

    beo_notifier_destroy(run.notifier);
    beo_saver_destroy(daemon->saver);
    beo_roster_destroy(daemon->roster);
    beo_recent_free(&daemon->totals);
    free(daemon->reload_error);
    free(daemon->write_error);
    free(daemon->disk_trouble);
    free(daemon->clock_trouble);
    free(run.prometheus_at);
    free(run.statuses);
    free(run.pid_path);
    return result;
}
