/* The problems view: what is wrong now, then the event log, the newest first. */
#include "tui/views.h"

#include <stdio.h>
#include <string.h>

enum {
    HEADING_LINES = 3,
    FOOT_LINES = 3,
    WORD_WIDTH = 9,
    ROOMY = 70,
};

/* A problem or an event. */
struct entry {
    int64_t time;
    const char *symbol;
    const char *word;
    unsigned style;
    const char *nodes;
    const char *text;
};

static struct entry entry_at(const struct beo_dashboard *dashboard, size_t position)
{
    if (position < dashboard->problem_count) {
        const struct beo_problem *problem = &dashboard->problems[position];
        const struct beo_look *look = &beo_looks[problem->health];
        return (struct entry){problem->since, look->symbol,   look->word,
                              look->style,    problem->nodes, problem->text};
    }
    const struct beo_event *event = beo_dashboard_event_at(dashboard, position);
    struct entry entry = {event->time, "·", event->state, 0, event->nodes, event->message};
    if (strcmp(event->state, "raised") == 0) {
        entry.symbol = "!";
        entry.style = BEO_INK_RED;
    } else if (strcmp(event->state, "cleared") == 0) {
        entry.symbol = "✓";
        entry.style = BEO_INK_GREEN;
    }
    return entry;
}

/* Returns whether all of it fitted. */
static bool draw_entry(struct entry entry, struct beo_pen pen, bool current)
{
    bool roomy = beo_pen_room(&pen) >= ROOMY;
    struct beo_rect lead = {pen.x, pen.y, 0, 1};
    beo_pen_printf(&pen, entry.style, " %s ", entry.symbol);
    if (roomy) {
        struct beo_pen word = beo_pen_split(&pen, WORD_WIDTH);
        beo_pen_text(&word, entry.style, entry.word);
    }
    lead.width = pen.x - lead.x - 1;
    if (current)
        beo_canvas_restyle(pen.canvas, lead, BEO_REVERSE | BEO_BOLD);
    const char *format = roomy ? "%b %d %H:%M:%S" : "%H:%M";
    if (beo_pen_room(&pen) >= 30)
        beo_pen_printf(&pen, BEO_INK_FAINT, roomy ? "%-17s" : "%-6s",
                       entry.time ? beo_show_time(entry.time, format).text : "");
    const char *nodes = *entry.nodes ? entry.nodes : "monitor";
    int room = beo_pen_room(&pen);
    int allowed = beo_most(room - beo_canvas_measure(pen.canvas, entry.text) - 2, room / 2);
    struct beo_pen names =
        beo_pen_split(&pen, beo_least(beo_canvas_measure(pen.canvas, nodes), allowed));
    beo_pen_text(&names, BEO_BOLD, nodes);
    beo_pen_printf(&pen, 0, ": %s", entry.text);
    return beo_canvas_measure(pen.canvas, nodes) + 2 + beo_canvas_measure(pen.canvas, entry.text) <=
           room;
}

static void draw_heading(struct beo_canvas *canvas, struct beo_rect *area, const char *title,
                         const char *remark)
{
    struct beo_pen pen = beo_pen_at(canvas, beo_rect_take(area, 1), 0);
    beo_pen_split(&pen, 1);
    pen.end--;
    beo_draw_title(pen, title, remark);
}

/* Returns whether the line under the cursor was cut short. */
static bool draw_lines(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                       struct beo_rect *area, int first, int end)
{
    bool cut = false;
    for (int position = first; position < end; position++) {
        struct beo_pen pen = beo_pen_at(canvas, beo_rect_take(area, 1), 0);
        bool current =
            position == dashboard->scrolls[BEO_VIEW_PROBLEMS].cursor && !dashboard->printing;
        cut |= !draw_entry(entry_at(dashboard, (size_t)position), pen, current) && current;
        pen.x = pen.end;
        beo_add_spot(dashboard, &pen, 0, BEO_SPOT_LINE, position);
    }
    return cut;
}

static void draw_in_full(struct entry entry, struct beo_canvas *canvas, struct beo_rect area)
{
    char *text = beo_format("%s%s%s", entry.nodes, *entry.nodes ? ": " : "", entry.text);
    beo_canvas_wrap(canvas, (struct beo_rect){area.x + 1, area.y, area.width - 2, area.height}, 0,
                    text);
    free(text);
}

void beo_draw_events(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                     struct beo_rect area)
{
    size_t count = beo_dashboard_event_count(dashboard);
    dashboard->events_drawn = true;
    if (count)
        draw_heading(canvas, &area, "Events", "");
    for (size_t i = 0; i < count && area.height; i++)
        draw_entry(entry_at(dashboard, dashboard->problem_count + i),
                   beo_pen_at(canvas, beo_rect_take(&area, 1), 0), false);
}

void beo_draw_problems(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                       struct beo_rect area)
{
    const struct beo_part *log = &dashboard->parts[BEO_PART_EVENTS];
    dashboard->events_drawn = true;
    int problems = (int)dashboard->problem_count;
    int count = problems + (int)beo_dashboard_event_count(dashboard);
    struct beo_rect foot = area;
    area = beo_rect_take(&foot, foot.height -
                                    (foot.height >= 15 && !dashboard->printing ? FOOT_LINES : 0));
    bool headings = area.height > 2 * HEADING_LINES || !count;
    struct beo_scroll *scroll = &dashboard->scrolls[BEO_VIEW_PROBLEMS];
    beo_scroll_fit(scroll, count, beo_most(area.height - (headings ? HEADING_LINES : 0), 0));
    int end = beo_least(scroll->top + scroll->page, count);

    char remark[32] = "none: all is well";
    if (!beo_dashboard_snapshot(dashboard))
        snprintf(remark, sizeof remark, "unknown");
    else if (problems || beo_dashboard_moment(dashboard))
        snprintf(remark, sizeof remark, "%d", problems);
    if (headings)
        draw_heading(canvas, &area, "Problems", remark);
    bool cut = draw_lines(dashboard, canvas, &area, scroll->top, beo_least(end, problems));
    if (headings) {
        beo_rect_take(&area, 1);
        const char *state = log->failed         ? log->err.text
                            : !log->arrived     ? ""
                            : count == problems ? "none"
                            : end <= problems   ? "below"
                                                : "";
        draw_heading(canvas, &area, "Events", state);
    }
    if (draw_lines(dashboard, canvas, &area, beo_most(scroll->top, problems), end) || cut)
        draw_in_full(entry_at(dashboard, (size_t)scroll->cursor), canvas, foot);
}
