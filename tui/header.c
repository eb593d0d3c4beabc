/* The top of every view: tabs and the time, the cluster's totals, and whether all is well. */
#include "tui/views.h"

#include <math.h>
#include <stdio.h>

enum {
    TILE_WIDTH = 15,
    WIDE_TILE_WIDTH = 27,
    TILE_GAP = 2,
    SHORTEST_PROBLEM = 30, /* worth showing when it is cut */
    USUAL_TILES = 5,       /* the others need room to spare */
};

struct summary {
    const struct beo_snapshot *snapshot; /* may be NULL */
    double totals[BEO_METRIC_COUNT];
    double cores; /* of the nodes that are up */
    double busy_cores;
};

enum tile_kind {
    NODES,
    CORES,
    SHARE,   /* metric is a part of other */
    TRAFFIC, /* metric comes in and other goes out */
    POWER,
};

static const struct tile {
    const char *title;
    enum tile_kind kind;
    enum beo_metric_id metric;
    enum beo_metric_id other;
    unsigned ink;
} tiles[] = {
    {"NODES", NODES, 0, 0, BEO_INK_GREEN},
    {"CPU", CORES, BEO_CPU_PERCENT, 0, BEO_INK_GREEN},
    {"MEMORY", SHARE, BEO_MEM_USED_BYTES, BEO_MEM_TOTAL_BYTES, BEO_INK_BLUE},
    {"NETWORK", TRAFFIC, BEO_NET_RX_BYTES_PER_S, BEO_NET_TX_BYTES_PER_S, BEO_INK_VIOLET},
    {"POWER", POWER, BEO_POWER_WATTS, BEO_TEMPERATURE_CELSIUS, BEO_INK_AMBER},
    {"RDMA", TRAFFIC, BEO_RDMA_RX_BYTES_PER_S, BEO_RDMA_TX_BYTES_PER_S, BEO_INK_VIOLET},
    {"DISK", TRAFFIC, BEO_DISK_READ_BYTES_PER_S, BEO_DISK_WRITE_BYTES_PER_S, BEO_INK_TEAL},
};

static struct summary summarise(const struct beo_dashboard *dashboard)
{
    struct summary summary = {.snapshot = beo_dashboard_snapshot(dashboard)};
    for (size_t i = 0; i < BEO_METRIC_COUNT; i++)
        summary.totals[i] = summary.snapshot ? summary.snapshot->totals[i] : NAN;
    for (size_t i = 0; i < dashboard->row_count; i++) {
        const struct beo_node_status *status = dashboard->rows[i].status;
        /* A rank on each core keeps every core busy, and shows as 50% with two threads a core. */
        double busy =
            status->values[BEO_CPU_PERCENT] / 100 * beo_most(status->threads, status->cores);
        if (!isnan(busy)) {
            summary.cores += status->cores;
            summary.busy_cores += busy < status->cores ? busy : status->cores;
        }
    }
    return summary;
}

/* A dot for each node, or for the worst of each run of nodes. */
static void draw_dots(const struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                      struct beo_rect area)
{
    size_t count = dashboard->row_count;
    size_t room = (size_t)area.width * (size_t)area.height;
    size_t dots = count < room ? count : room;
    int pitch = (int)count <= area.width / 2 * area.height ? 2 : 1;
    int lines = beo_divide_up((int)dots, area.width / pitch);
    int across = beo_divide_up((int)dots, beo_most(lines, 1));
    for (size_t dot = 0; dot < dots; dot++) {
        enum beo_health worst = BEO_HEALTH_FINE;
        for (size_t i = dot * count / dots; i < (dot + 1) * count / dots; i++)
            if (dashboard->rows[i].health > worst)
                worst = dashboard->rows[i].health;
        struct beo_pen pen = beo_pen_at(canvas, area, area.height - lines + (int)dot / across);
        pen.x += (int)dot % across * pitch;
        beo_pen_repeat(&pen, beo_looks[worst].style, worst ? beo_looks[worst].symbol : "●", 1);
    }
}

static void label_nodes(const struct beo_snapshot *snapshot, struct beo_pen *head,
                        struct beo_pen *foot)
{
    if (!snapshot) {
        beo_pen_text(head, BEO_BOLD, "-");
        return;
    }
    size_t unknown = snapshot->node_count - snapshot->up_count - snapshot->down_count;
    beo_pen_printf(head, BEO_BOLD, "%zu/%zu", snapshot->up_count, snapshot->node_count);
    if (beo_pen_room(head) >= 3)
        beo_pen_text(head, BEO_BOLD, " up");
    if (snapshot->down_count)
        beo_pen_printf(foot, BEO_INK_RED | BEO_BOLD, "%zu down ", snapshot->down_count);
    if (unknown)
        beo_pen_printf(foot, BEO_INK_FAINT, "%zu unknown", unknown);
    else if (!snapshot->down_count)
        beo_pen_text(foot, BEO_INK_FAINT, "none down");
}

static void label_cores(const struct summary *summary, struct beo_pen *foot)
{
    static const char *const endings[] = {" cores busy", " cores", " busy"};
    if (summary->cores == 0)
        return;
    if (summary->cores >= 1000 && beo_pen_room(foot) < 18)
        beo_pen_printf(foot, BEO_INK_FAINT, "%.*fk/%.*fk", summary->cores < 1e4,
                       summary->busy_cores / 1e3, summary->cores < 1e4, summary->cores / 1e3);
    else
        beo_pen_printf(foot, BEO_INK_FAINT, "%.*f/%.0f", summary->cores < 10, summary->busy_cores,
                       summary->cores);
    for (size_t i = 0; i < BEO_COUNT(endings); i++)
        if (beo_canvas_measure(foot->canvas, endings[i]) <= beo_pen_room(foot)) {
            beo_pen_text(foot, BEO_INK_FAINT, endings[i]);
            return;
        }
}

static void label_tile(const struct tile *tile, const struct summary *summary, struct beo_pen head,
                       struct beo_pen foot)
{
    double value = summary->totals[tile->metric];
    double other = summary->totals[tile->other];
    struct beo_shown figure = beo_chart_figure(value, beo_metrics[tile->metric].unit);
    struct beo_shown second = beo_chart_figure(other, beo_metrics[tile->other].unit);
    beo_pen_printf(&head, BEO_INK_FAINT, "%s ", tile->title);
    if (tile->kind == NODES) {
        label_nodes(summary->snapshot, &head, &foot);
    } else if (isnan(value)) {
        beo_pen_text(&head, BEO_BOLD, "-");
        if (tile->kind == POWER && summary->cores > 0)
            beo_pen_text(&foot, BEO_INK_FAINT, "no sensors");
    } else if (tile->kind == SHARE) {
        beo_pen_text(&head, BEO_BOLD, beo_chart_figure(100 * value / other, BEO_UNIT_PERCENT).text);
        beo_pen_printf(&foot, BEO_INK_FAINT, "%s of %s", figure.text, second.text);
    } else if (tile->kind == TRAFFIC) {
        bool disk = tile->metric == BEO_DISK_READ_BYTES_PER_S;
        beo_pen_printf(&head, BEO_BOLD, "%s/s", figure.text);
        if (beo_pen_room(&head) >= 5)
            beo_pen_text(&head, BEO_INK_FAINT, disk ? " read" : " in");
        beo_pen_printf(&foot, BEO_INK_FAINT, "%s/s %s", second.text, disk ? "written" : "out");
    } else {
        beo_pen_text(&head, BEO_BOLD, figure.text);
        if (tile->kind == CORES)
            label_cores(summary, &foot);
        else if (!isnan(other))
            beo_pen_printf(&foot, BEO_INK_FAINT, "hottest %s", second.text);
    }
}

static void draw_tile(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                      struct beo_rect area, const struct tile *tile, const struct summary *summary)
{
    label_tile(tile, summary, beo_pen_at(canvas, area, 0),
               beo_pen_at(canvas, area, area.height - 1));
    struct beo_rect chart = {area.x, area.y + 1, area.width, area.height - 2};
    if (tile->kind == NODES) {
        draw_dots(dashboard, canvas, chart);
        return;
    }
    dashboard->metrics_drawn[BEO_PART_TOTALS] |= BEO_METRIC_BIT(tile->metric);
    struct beo_curve curve = beo_dashboard_curve(dashboard, BEO_PART_TOTALS, NULL, tile->metric);
    double peak = beo_chart_peak(curve.values, curve.count);
    curve.top = tile->kind == SHARE ? fmax(summary->totals[tile->other], peak)
                                    : beo_chart_ceiling(peak, beo_metrics[tile->metric].unit);
    beo_chart_sparkline(canvas, chart, tile->ink, curve);
}

static void draw_tiles(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                       struct beo_rect area, const struct summary *summary)
{
    const struct tile *chosen[BEO_COUNT(tiles)];
    int count = 0;
    for (int i = 0; i < (int)BEO_COUNT(tiles); i++) {
        bool usual = i < USUAL_TILES;
        if ((count + 1) * ((usual ? TILE_WIDTH : WIDE_TILE_WIDTH) + 1) <= area.width &&
            (usual || !isnan(summary->totals[tiles[i].metric])))
            chosen[count++] = &tiles[i];
    }
    for (int i = 0; i < count; i++) {
        int pitch = area.width / count;
        int width = beo_most(pitch - TILE_GAP, TILE_WIDTH);
        draw_tile(dashboard, canvas, (struct beo_rect){1 + i * pitch, area.y, width, area.height},
                  chosen[i], summary);
    }
}

static void draw_clock(struct beo_dashboard *dashboard, struct beo_pen *pen)
{
    const struct beo_snapshot *snapshot = beo_dashboard_snapshot(dashboard);
    bool roomy = beo_pen_room(pen) >= 44;
    char text[80] = "";
    unsigned style = BEO_INK_AMBER | BEO_BOLD | BEO_REVERSE;
    if (dashboard->at) {
        const char *format = roomy ? " %Y-%m-%d %H:%M:%S" : " %H:%M";
        snprintf(text, sizeof text, " %s%s ",
                 dashboard->at == beo_dashboard_moment(dashboard) ? "PAST" : "loading",
                 beo_show_time(dashboard->at, format).text);
    } else if (beo_dashboard_moment(dashboard) || !dashboard->parts[BEO_PART_NODES].arrived) {
        snprintf(text, sizeof text, " loading ");
    } else if (!snapshot) {
        snprintf(text, sizeof text, " NO MONITOR ");
        style = BEO_INK_RED | BEO_BOLD | BEO_REVERSE;
    } else if (roomy) {
        snprintf(text, sizeof text, "live %s ", beo_show_time(snapshot->time, "%H:%M:%S").text);
        style = BEO_INK_FAINT;
    }
    struct beo_pen after = *pen;
    after.x = pen->end;
    beo_pen_right(pen, style, text);
    beo_add_spot(dashboard, &after, pen->end, BEO_SPOT_KEY, dashboard->at ? 'L' : 't');
}

static void draw_tabs(struct beo_dashboard *dashboard, struct beo_pen *pen)
{
    int count = beo_dashboard_tab_count(dashboard);
    bool roomy = beo_pen_room(pen) >= (count > BEO_VIEW_JOBS ? 46 : 42);
    for (int view = 0; view < count; view++) {
        bool current = view == (int)dashboard->view;
        int from = pen->x;
        if (current || roomy)
            beo_pen_printf(pen, current ? BEO_BOLD | BEO_REVERSE : 0, " %d %s ", view + 1,
                           beo_view_names[view]);
        beo_add_spot(dashboard, pen, from, BEO_SPOT_KEY, '1' + view);
    }
}

static void draw_top_line(struct beo_dashboard *dashboard, struct beo_pen pen,
                          const struct summary *summary, bool with_totals)
{
    const struct beo_snapshot *snapshot = summary->snapshot;
    bool roomy = beo_pen_room(&pen) >= 60;
    draw_clock(dashboard, &pen);
    if (roomy) {
        beo_pen_text(&pen, BEO_INK_TEAL | BEO_BOLD, " beo ");
        if (dashboard->cluster_name)
            beo_pen_printf(&pen, BEO_BOLD, "%.20s ", dashboard->cluster_name);
        if (!dashboard->printing)
            draw_tabs(dashboard, &pen);
    }
    if (!with_totals || !snapshot)
        return;
    char figures[3][48];
    snprintf(figures[0], sizeof figures[0], " %zu/%zu up", snapshot->up_count,
             snapshot->node_count);
    snprintf(figures[1], sizeof figures[1], " cpu %s",
             beo_chart_figure(summary->totals[BEO_CPU_PERCENT], BEO_UNIT_PERCENT).text);
    snprintf(figures[2], sizeof figures[2], " !%zu", dashboard->problem_count);
    unsigned styles[] = {BEO_BOLD | (snapshot->down_count ? BEO_INK_RED : 0), 0,
                         BEO_INK_AMBER | BEO_BOLD};
    for (size_t i = 0; i < (dashboard->problem_count ? 3U : 2U); i++)
        if (beo_canvas_measure(pen.canvas, figures[i]) <= beo_pen_room(&pen))
            beo_pen_text(&pen, styles[i], figures[i]);
}

/* As many problems as fit on the line, the worst first. */
static void draw_verdict(struct beo_dashboard *dashboard, struct beo_pen pen)
{
    bool past = beo_dashboard_moment(dashboard);
    const struct beo_snapshot *snapshot = beo_dashboard_snapshot(dashboard);
    if (past && snapshot && snapshot->interval_s > 1) {
        char text[48];
        snprintf(text, sizeof text, " means of %s ", beo_show_duration(snapshot->interval_s).text);
        beo_pen_right(&pen, BEO_INK_AMBER, text);
    }
    if (!dashboard->problem_count) {
        /* Alerts of the past are among the events, not here. */
        if (dashboard->row_count)
            beo_pen_text(&pen, BEO_INK_GREEN,
                         past ? " ✓ No node was down or an outlier" : " ✓ All is well");
        return;
    }
    struct beo_pen line = pen;
    size_t drawn = 0;
    for (; drawn < dashboard->problem_count; drawn++) {
        const struct beo_problem *problem = &dashboard->problems[drawn];
        const struct beo_look *look = &beo_looks[problem->health];
        const char *nodes = *problem->nodes ? problem->nodes : "monitor";
        int names_width = beo_least(beo_canvas_measure(pen.canvas, nodes), pen.end / 3);
        int more_width = drawn + 1 < dashboard->problem_count ? 10 : 0;
        int needed = names_width + beo_canvas_measure(pen.canvas, problem->text) + 5 + more_width;
        if (drawn &&
            beo_least(needed, names_width + SHORTEST_PROBLEM + more_width) > beo_pen_room(&pen))
            break;
        pen.end -= more_width;
        beo_pen_printf(&pen, look->style, " %s ", look->symbol);
        struct beo_pen names = beo_pen_split(&pen, names_width);
        beo_pen_text(&names, look->style, nodes);
        beo_pen_printf(&pen, 0, ": %s", problem->text);
        beo_pen_split(&pen, 1);
        pen.end += more_width;
    }
    if (drawn < dashboard->problem_count)
        beo_pen_printf(&pen, BEO_INK_FAINT, " +%zu more", dashboard->problem_count - drawn);
    beo_add_spot(dashboard, &pen, line.x, BEO_SPOT_KEY, '1' + BEO_VIEW_PROBLEMS);
}

static void draw_failure(const struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                         struct beo_rect *area)
{
    const struct beo_part *part = &dashboard->parts[BEO_PART_NODES];
    const char *next = dashboard->printing ? ""
                       : part->want.at     ? ". L returns to the present."
                                           : ". Trying again each second.";
    char *text = beo_format("%s%s", part->err.text, next);
    struct beo_rect lines = {1, area->y, area->width - 2, beo_clamp(area->height - 2, 0, 3)};
    beo_rect_take(area, beo_canvas_wrap(canvas, lines, BEO_INK_RED | BEO_BOLD, text));
    free(text);
}

void beo_draw_header(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                     struct beo_rect *area)
{
    struct summary summary = summarise(dashboard);
    int height = dashboard->printing ? 30 : canvas->height;
    int tile_height = height >= 50 ? 5 : height >= 34 ? 4 : height >= 18 ? 3 : 0;
    if (canvas->width < 3 * (TILE_WIDTH + 1) || (dashboard->view == BEO_VIEW_NODE && height < 44))
        tile_height = 0;
    bool airy = height >= 30;

    draw_top_line(dashboard, beo_pen_at(canvas, beo_rect_take(area, 1), 0), &summary, !tile_height);
    if (tile_height) {
        beo_rect_take(area, airy);
        draw_tiles(dashboard, canvas, beo_rect_take(area, tile_height), &summary);
        beo_rect_take(area, airy);
    }
    if (dashboard->parts[BEO_PART_NODES].failed)
        draw_failure(dashboard, canvas, area);
    else if (height >= 10 && dashboard->view <= BEO_VIEW_MAP)
        draw_verdict(dashboard, beo_pen_at(canvas, beo_rect_take(area, 1), 0));
    else
        return;
    beo_rect_take(area, airy);
}
