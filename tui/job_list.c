/* The jobs view: what the queues hold, and what each job does with its cores. */
#include "tui/job_use.h"
#include "tui/views.h"

#include <math.h>
#include <string.h>

enum column {
    JOB,
    USER,
    QUEUE,
    NAME,
    NODES,
    CORES,
    TIME,
    CPU,
    MEMORY,
    TRAFFIC,
    NOTE,
    COLUMN_COUNT
};

static const struct {
    const char *title;
    int width;
    int needs; /* a screen at least this wide */
    bool right;
} columns[COLUMN_COUNT] = {
    [JOB] = {"JOB", 6, 0, true},        [USER] = {"USER", 8, 0, false},
    [QUEUE] = {"QUEUE", 8, 100, false}, [NAME] = {"NAME", 14, 110, false},
    [NODES] = {"NODES", 12, 56, false}, [CORES] = {"CORES", 5, 0, true},
    [TIME] = {"TIME", 6, 84, true},     [CPU] = {"CPU", 5, 0, true},
    [MEMORY] = {"MEM", 6, 64, true},    [TRAFFIC] = {"SENT/s", 6, 72, true},
    [NOTE] = {"", 60, 0, false},
};

static void draw_line(struct beo_pen pen, const struct beo_list *cells, unsigned style,
                      unsigned note_style)
{
    int screen = beo_pen_room(&pen);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if (screen < columns[i].needs)
            continue;
        beo_pen_split(&pen, 1);
        struct beo_pen cell = beo_pen_split(&pen, columns[i].width);
        int spare = beo_pen_room(&cell) - beo_canvas_measure(pen.canvas, cells->items[i]);
        if (columns[i].right && spare > 0)
            beo_pen_split(&cell, spare);
        beo_pen_text(&cell, i == NOTE ? note_style : style, cells->items[i]);
    }
}

static void add_figure(struct beo_list *cells, const char *bound, double value, const char *text)
{
    beo_list_addf(cells, "%s%s", isnan(value) ? "" : bound, isnan(value) ? "-" : text);
}

static void draw_job(struct beo_pen pen, const struct beo_slurm_job *job,
                     const struct beo_job_use *use)
{
    struct beo_list cells = {0};
    const char *bound = !use->shared ? "" : pen.canvas->unicode ? "≤" : "<";
    char *percent = beo_format("%.0f%%", use->cpu_percent);
    beo_list_add(&cells, job->id);
    beo_list_add(&cells, job->user);
    beo_list_add(&cells, job->queue);
    beo_list_add(&cells, job->name);
    beo_list_add_owned(&cells, beo_nodeset_fold(job->nodes.items, job->nodes.count));
    beo_list_addf(&cells, "%d", job->cores);
    beo_list_add(&cells, job->reason ? "-" : beo_show_duration(job->elapsed_s).text);
    add_figure(&cells, bound, use->cpu_percent, percent);
    add_figure(&cells, bound, use->memory_bytes, beo_show_bytes(use->memory_bytes).text);
    add_figure(&cells, bound, use->traffic_bytes_per_s,
               beo_show_bytes(use->traffic_bytes_per_s).text);
    if (use->unused_cores)
        beo_list_addf(&cells, "! %d core%s unused", use->unused_cores,
                      use->unused_cores == 1 ? "" : "s");
    else if (job->reason)
        beo_list_addf(&cells, "waits: %s", job->reason);
    else
        beo_list_add(&cells, strcmp(job->state, "running") == 0 ? "" : job->state);
    draw_line(pen, &cells, job->reason ? BEO_INK_FAINT : 0,
              use->unused_cores ? BEO_INK_AMBER | BEO_BOLD : BEO_INK_FAINT);
    free(percent);
    beo_list_free(&cells);
}

static char *summary_of(const struct beo_slurm *slurm, const struct beo_job_use *uses)
{
    size_t waiting = 0;
    size_t wasteful = 0;
    long held = 0;
    long cores = 0;
    for (size_t i = 0; i < slurm->job_count; i++) {
        waiting += slurm->jobs[i].reason != NULL;
        wasteful += uses[i].unused_cores > 0;
    }
    for (size_t i = 0; i < slurm->names.count; i++) {
        held += slurm->nodes[i].allocated_cores;
        cores += slurm->nodes[i].cores;
    }
    return beo_format(wasteful ? "%zu running on %ld of %ld cores, %zu waiting, %zu mostly idle"
                               : "%zu running on %ld of %ld cores, %zu waiting",
                      slurm->job_count - waiting, held, cores, waiting, wasteful);
}

static const char *why_no_list(const struct beo_dashboard *dashboard)
{
    const struct beo_part *part = &dashboard->parts[BEO_PART_JOBS];
    if (!beo_dashboard_has_queues(dashboard))
        return "The cluster has no queues. `beo queues suggest` proposes some.";
    if (beo_dashboard_moment(dashboard))
        return "Jobs are shown only for the present.";
    return part->failed ? part->err.text : part->arrived ? NULL : "Asking Slurm…";
}

void beo_draw_jobs(struct beo_dashboard *dashboard, struct beo_canvas *canvas, struct beo_rect area)
{
    const struct beo_slurm *slurm = &dashboard->parts[BEO_PART_JOBS].slurm;
    struct beo_pen title = beo_pen_at(canvas, beo_rect_take(&area, 1), 0);
    beo_pen_split(&title, 1);
    title.end--;
    const char *why = why_no_list(dashboard);
    if (why) {
        beo_pen_text(&title, 0, why);
        return;
    }
    struct beo_job_use *uses = beo_job_uses(slurm, beo_dashboard_snapshot(dashboard));
    char *summary = summary_of(slurm, uses);
    beo_draw_title(title, "Jobs", summary);
    free(summary);

    struct beo_list headings = {0};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        beo_list_add(&headings, columns[i].title);
    draw_line(beo_pen_at(canvas, beo_rect_take(&area, 1), 0), &headings, BEO_BOLD, 0);
    beo_list_free(&headings);

    struct beo_scroll *scroll = &dashboard->scrolls[BEO_VIEW_JOBS];
    beo_scroll_fit(scroll, (int)slurm->job_count, area.height);
    for (int at = scroll->top; at < scroll->count && area.height; at++) {
        struct beo_rect line = beo_rect_take(&area, 1);
        struct beo_pen pen = beo_pen_at(canvas, line, 0);
        draw_job(pen, &slurm->jobs[at], &uses[at]);
        line.width = beo_least(line.width, columns[JOB].width + 1);
        if (at == scroll->cursor && !dashboard->printing)
            beo_canvas_restyle(canvas, line, BEO_REVERSE | BEO_BOLD);
        pen.x = pen.end;
        beo_add_spot(dashboard, &pen, 0, BEO_SPOT_LINE, at);
    }
    free(uses);
}

char *beo_job_nodes_at_cursor(const struct beo_dashboard *dashboard)
{
    const struct beo_slurm *slurm = &dashboard->parts[BEO_PART_JOBS].slurm;
    size_t at = (size_t)dashboard->scrolls[BEO_VIEW_JOBS].cursor;
    if (why_no_list(dashboard) || at >= slurm->job_count || !slurm->jobs[at].nodes.count)
        return NULL;
    return beo_nodeset_fold(slurm->jobs[at].nodes.items, slurm->jobs[at].nodes.count);
}
