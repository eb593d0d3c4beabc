/* The panels of the node view: cores, memory, processes, devices and sensors. */
#include "tui/views.h"

#include <math.h>
#include <stdio.h>

enum {
    PANEL_WIDTH = 38,
    WIDE_PANEL_WIDTH = 46,
    PANEL_GAP = 2,
    MOST_COLUMNS = 6,
    MOST_CORE_LINES = 8,
    PANEL_VALUES = 4,
};

/* The rows of one kind. */
struct rows {
    const struct beo_detail_row *items;
    int count;
};

/* A table of one kind of row. Values are named by their position in the row. */
static const struct panel {
    const char *title;
    enum beo_detail_kind kind;
    int text_width;
    struct panel_value {
        const char *heading;
        int position;
        int width;
    } values[PANEL_VALUES];
} panels[] = {
    {"Processes", BEO_DETAIL_PROCESS, 8, {{"PID", 0, 7}, {"CPU", 1, 5}, {"MEM", 2, 4}}},
    {"Interfaces",
     BEO_DETAIL_INTERFACE,
     4,
     {{"IN", 0, 4}, {"OUT", 1, 4}, {"ERR", 2, 4}, {"LINK", 4, 5}}},
    {"InfiniBand",
     BEO_DETAIL_RDMA,
     6,
     {{"IN", 0, 4}, {"OUT", 1, 4}, {"ERR", 2, 3}, {"LINK", 3, 5}}},
    {"Disks", BEO_DETAIL_DISK, 0, {{"READ", 0, 5}, {"WRITE", 1, 5}, {"BUSY", 2, 5}}},
    {"File systems", BEO_DETAIL_FILESYSTEM, 6, {{"SIZE", 0, 5}, {"FREE", 1, 5}, {"USED", 2, 5}}},
    {"Sensors", BEO_DETAIL_SENSOR, 18, {{"TEMP", 0, 5}}},
};

static struct rows rows_of(const struct beo_detail *detail, enum beo_detail_kind kind)
{
    struct rows rows = {0};
    for (size_t i = 0; i < detail->count; i++)
        if (detail->rows[i].kind == kind) {
            rows.items = rows.items ? rows.items : &detail->rows[i];
            rows.count += rows.items + rows.count == &detail->rows[i];
        }
    return rows;
}

static struct beo_pen next_line(struct beo_canvas *canvas, struct beo_rect *area)
{
    return beo_pen_at(canvas, beo_rect_take(area, 1), 0);
}

static void draw_core(struct beo_pen pen, const struct beo_detail_row *core, int name_width)
{
    double busy = core->values[0];
    if (!name_width) {
        beo_pen_repeat(&pen, BEO_INK_GREEN, isnan(busy) ? "·" : beo_chart_block(busy / 100), 1);
        return;
    }
    beo_pen_printf(&pen, BEO_INK_FAINT, "%*.*s ", name_width, name_width, core->name);
    if (beo_pen_room(&pen) >= 10) {
        char figure[32];
        snprintf(figure, sizeof figure, "%5s", beo_chart_figure(busy, BEO_UNIT_PERCENT).text);
        beo_pen_right(&pen, 0, figure);
    }
    beo_chart_bar(&pen, BEO_INK_GREEN, busy / 100);
}

/* Bars with figures, bare bars, or a block each: the first that is not too long. */
static void draw_cores(const struct beo_node_status *status, struct rows cores,
                       struct beo_canvas *canvas, struct beo_rect *area)
{
    const double *values = status->values;
    char remark[200];
    snprintf(remark, sizeof remark, "user %s  system %s  wait %s  steal %s  load %s",
             beo_chart_figure(values[BEO_CPU_USER_PERCENT] + values[BEO_CPU_NICE_PERCENT],
                              BEO_UNIT_PERCENT)
                 .text,
             beo_chart_figure(values[BEO_CPU_SYSTEM_PERCENT] + values[BEO_CPU_IRQ_PERCENT],
                              BEO_UNIT_PERCENT)
                 .text,
             beo_column_figure(BEO_COLUMN_IOWAIT, values[BEO_CPU_IOWAIT_PERCENT]).text,
             beo_column_figure(BEO_COLUMN_STEAL, values[BEO_CPU_STEAL_PERCENT]).text,
             beo_column_figure(BEO_COLUMN_LOAD, values[BEO_LOAD1]).text);
    beo_draw_title(next_line(canvas, area), "Cores", area->width >= 70 ? remark : "");
    int width = area->width + PANEL_GAP;
    int across = beo_most(width / (width >= 120 ? 24 : 20), 1);
    if (beo_divide_up(cores.count, across) > MOST_CORE_LINES / 2)
        across = beo_most(width / 10, 1);
    bool blocks = beo_divide_up(cores.count, across) > MOST_CORE_LINES;
    across = blocks ? beo_most(area->width, 1) : beo_clamp(cores.count, 1, across);
    /* Cores come in fours and eights, and lines of that many end evenly. */
    if (!blocks && cores.count > across && across > 4)
        across -= across % (across > 8 ? 8 : 4);
    int name_width = 0;
    for (int i = 0; i < cores.count && !blocks; i++)
        name_width = beo_clamp(beo_canvas_measure(canvas, cores.items[i].name), name_width, 4);
    struct beo_rect band = beo_rect_take(area, beo_divide_up(cores.count, across));
    for (int i = 0; i < cores.count; i++) {
        struct beo_pen pen = beo_pen_at(canvas, band, i / across);
        int pitch = blocks ? 1 : beo_least(width / across, WIDE_PANEL_WIDTH + PANEL_GAP);
        beo_pen_split(&pen, i % across * pitch);
        draw_core(beo_pen_split(&pen, blocks ? 1 : pitch - PANEL_GAP), &cores.items[i], name_width);
    }
    beo_rect_take(area, 1);
}

static void draw_share(struct beo_canvas *canvas, struct beo_rect *area, const char *name,
                       double part, double whole, unsigned ink)
{
    if (!(whole > 0))
        return;
    struct beo_pen pen = next_line(canvas, area);
    char figures[64];
    snprintf(figures, sizeof figures, " %4s of %4s", beo_show_bytes(part).text,
             beo_show_bytes(whole).text);
    beo_pen_printf(&pen, 0, "%-6s", name);
    beo_pen_right(&pen, 0, figures);
    beo_chart_bar(&pen, ink, part / whole);
}

static void draw_memory(const struct beo_node_status *status, struct beo_canvas *canvas,
                        struct beo_rect *area)
{
    const double *values = status->values;
    double total = values[BEO_MEM_TOTAL_BYTES];
    unsigned ink =
        beo_column_ink(BEO_COLUMN_MEM, beo_column_number(BEO_COLUMN_MEM, status), BEO_INK_BLUE);
    beo_draw_title(next_line(canvas, area), "Memory", total > 0 ? "" : "-");
    draw_share(canvas, area, "used", values[BEO_MEM_USED_BYTES], total, ink);
    draw_share(canvas, area, "cache", values[BEO_MEM_CACHE_BYTES], total, BEO_INK_TEAL);
    draw_share(canvas, area, "huge", values[BEO_HUGE_TOTAL_BYTES] - values[BEO_HUGE_FREE_BYTES],
               values[BEO_HUGE_TOTAL_BYTES], BEO_INK_BLUE);
    draw_share(canvas, area, "swap", values[BEO_SWAP_USED_BYTES], values[BEO_SWAP_TOTAL_BYTES],
               BEO_INK_AMBER);
    if (values[BEO_OOM_KILLS] > 0) {
        struct beo_pen pen = next_line(canvas, area);
        beo_pen_printf(&pen, BEO_INK_AMBER, "%.0f killed for lack of memory",
                       values[BEO_OOM_KILLS]);
    }
    beo_rect_take(area, 1);
}

static void draw_value(struct beo_pen *pen, const struct panel *panel,
                       const struct panel_value *field, const struct beo_detail_row *row)
{
    struct beo_pen cell = *pen;
    pen->end -= field->width + 1;
    cell.x = pen->end;
    if (!row) {
        beo_pen_right(&cell, BEO_INK_FAINT, field->heading);
        return;
    }
    double value = row->values[field->position];
    enum beo_unit unit = beo_detail_layouts[panel->kind].values[field->position].unit;
    struct beo_shown figure = beo_chart_figure(value, unit);
    if ((unit == BEO_UNIT_NUMBER || value == 0) && unit != BEO_UNIT_PERCENT && !isnan(value))
        snprintf(figure.text, sizeof figure.text, "%.9g", value);
    unsigned style = unit == BEO_UNIT_PER_S && value > 0 ? BEO_INK_RED | BEO_BOLD
                     : unit == BEO_UNIT_CELSIUS          ? beo_column_ink(BEO_COLUMN_TEMP, value, 0)
                     : panel->kind == BEO_DETAIL_FILESYSTEM && unit == BEO_UNIT_PERCENT
                         ? beo_column_ink(BEO_COLUMN_DISK, value, 0)
                         : 0;
    cell.x =
        beo_most(0, beo_least(cell.x, cell.end - beo_canvas_measure(cell.canvas, figure.text)));
    pen->end = cell.x;
    beo_pen_right(&cell, style, figure.text);
}

/* row is NULL for the headings. On a narrow screen the name and the last values remain. */
static void draw_line(struct beo_pen pen, const struct panel *panel,
                      const struct beo_detail_row *row)
{
    enum {
        NAME_WIDTH = 8
    };
    int spare = beo_most(beo_pen_room(&pen) - PANEL_WIDTH, 0) / 8;
    for (int i = PANEL_VALUES - 1; i >= 0; i--) {
        struct panel_value field = panel->values[i];
        field.width += spare;
        if (field.heading && beo_pen_room(&pen) > NAME_WIDTH + field.width)
            draw_value(&pen, panel, &field, row);
    }
    if (!row) {
        beo_draw_title(pen, panel->title, "");
        return;
    }
    int text_width = beo_least(panel->text_width, beo_pen_room(&pen) - NAME_WIDTH - 1);
    text_width = text_width < 4 ? 0 : text_width;
    struct beo_pen name = beo_pen_split(&pen, beo_pen_room(&pen) - text_width - !!text_width);
    beo_pen_text(&name, 0, row->name);
    beo_pen_split(&pen, 1);
    beo_pen_text(&pen, BEO_INK_FAINT, row->text);
}

static void draw_own_metrics(json_t *metrics, struct beo_canvas *canvas, struct beo_rect *area)
{
    if (!json_object_size(metrics))
        return;
    beo_draw_title(next_line(canvas, area), "Own metrics", "");
    for (void *at = json_object_iter(metrics); at; at = json_object_iter_next(metrics, at)) {
        struct beo_pen pen = next_line(canvas, area);
        char figure[32] = " -";
        if (json_is_number(json_object_iter_value(at)))
            snprintf(figure, sizeof figure, " %.6g", json_number_value(json_object_iter_value(at)));
        beo_pen_right(&pen, 0, figure);
        beo_pen_text(&pen, 0, json_object_iter_key(at));
    }
    beo_rect_take(area, 1);
}

void beo_draw_detail(const struct beo_node_status *status, const struct beo_part *part,
                     struct beo_canvas *canvas, struct beo_rect *area)
{
    const struct beo_detail *detail = &part->detail;
    draw_cores(status, rows_of(detail, BEO_DETAIL_CORE), canvas, area);
    int width = area->width + PANEL_GAP;
    int least = width >= 3 * (WIDE_PANEL_WIDTH + PANEL_GAP) ? WIDE_PANEL_WIDTH : PANEL_WIDTH;
    int across = beo_clamp(width / (least + PANEL_GAP), 1, MOST_COLUMNS);
    struct beo_rect columns[MOST_COLUMNS];
    for (int i = 0; i < across; i++)
        columns[i] = (struct beo_rect){area->x + i * (width / across), area->y,
                                       width / across - PANEL_GAP, area->height};
    draw_memory(status, canvas, &columns[0]);
    draw_own_metrics(json_object_get(part->own_metrics, status->name), canvas, &columns[0]);
    for (const struct panel *panel = panels; panel < panels + BEO_COUNT(panels); panel++) {
        struct rows rows = rows_of(detail, panel->kind);
        struct beo_rect *shortest = &columns[0];
        for (int i = 1; i < across; i++)
            shortest = columns[i].y < shortest->y ? &columns[i] : shortest;
        for (int i = -1; rows.count && i < rows.count; i++)
            draw_line(next_line(canvas, shortest), panel, i < 0 ? NULL : &rows.items[i]);
        beo_rect_take(shortest, rows.count > 0);
    }
    for (int i = 0; i < across; i++)
        beo_rect_take(area, columns[i].y - area->y);
    struct rows notes = rows_of(detail, BEO_DETAIL_NOTE);
    for (int i = 0; i < notes.count; i++) {
        struct beo_pen pen = next_line(canvas, area);
        beo_pen_printf(&pen, BEO_INK_FAINT, "%s: %s", notes.items[i].name, notes.items[i].text);
    }
    beo_rect_take(area, notes.count > 0);
}
