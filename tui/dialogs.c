/* The key bar, prompts, help and menus. */
#include "tui/views.h"

#include "tui/keys.h"

#include <stdio.h>
#include <string.h>

#define IN(view) (1U << BEO_VIEW_##view)
#define EVERYWHERE (~0U)

/* The key bar, in the order in which its keys are kept on a narrow screen. */
static const struct hint {
    const char *name;
    const char *meaning;
    int key;
    unsigned views;
} hints[] = {
    {"?", "help", '?', EVERYWHERE},
    {"q", "quit", 'q', EVERYWHERE},
    {"Esc", "back", BEO_KEY_ESCAPE, IN(NODE)},
    {"+", "zoom in", '+', IN(NODE)},
    {"-", "out", '-', IN(NODE)},
    {"←→", "node", BEO_KEY_RIGHT, IN(NODE)},
    {"↑↓", "scroll", BEO_KEY_PAGE_DOWN, IN(NODE)},
    {"Enter", "node", BEO_KEY_ENTER, IN(TABLE) | IN(MAP)},
    {"Enter", "go there", BEO_KEY_ENTER, IN(PROBLEMS)},
    {"Enter", "its nodes", BEO_KEY_ENTER, IN(JOBS)},
    {"/", "filter", '/', IN(TABLE) | IN(MAP)},
    {"F6", "sort", '.', IN(TABLE)},
    {"m", "metric", 'm', IN(MAP)},
    {"b", "arrange", 'b', IN(MAP)},
    {"[", "earlier", '[', EVERYWHERE},
    {"Space", "mark", ' ', ~IN(JOBS)},
    {"s", "shell", 's', ~IN(JOBS)},
    {"t", "go to time", 't', EVERYWHERE},
    {"Tab", "next view", '\t', EVERYWHERE},
};

static const struct hint past_hints[] = {{"L", "live", 'L', EVERYWHERE},
                                         {"]", "later", ']', EVERYWHERE}};
static const struct hint marked_hint = {"w", "machinefile", 'w', EVERYWHERE};

/* A line with no meaning is a heading. */
static const struct {
    const char *keys;
    const char *meaning;
} help[] = {
    {"Move", NULL},
    {"1-5 Tab", "change the view"},
    {"arrows hjkl", "move; next node"},
    {"PgUp PgDn", "a page; also ^B ^F"},
    {"Home End gG", "first, last"},
    {"Enter Esc", "open, go back"},
    {"click", "select; again to open"},
    {"q F10", "quit"},
    {"Choose", NULL},
    {"/ F3 F4", "filter: set, group, text"},
    {"F6 . m < >", "sort; the map's metric"},
    {"P M N T", "by CPU, mem, name, time"},
    {"I F", "invert; follow a node"},
    {"b", "map by switch or group"},
    {"Time", NULL},
    {"( )", "10 s back, forward"},
    {"[ ]", "a minute"},
    {"{ }", "an hour"},
    {"t", "go to a time"},
    {"Z L", "pause; return to live"},
    {"+ -", "zoom a node's graphs"},
    {"Act", NULL},
    {"Space a U", "mark one, all, none"},
    {"w", "write as a machinefile"},
    {"s", "shell on the node"},
    {"Symbols", NULL},
    {"X ! *", "down, problem, marked"},
    {"? - ·", "unknown, never zero"},
};

static void draw_hint(struct beo_dashboard *dashboard, struct beo_pen *pen, const struct hint *hint)
{
    int width = beo_canvas_measure(pen->canvas, hint->name) + (int)strlen(hint->meaning) + 2;
    if (!(hint->views & 1U << dashboard->view) || width > beo_pen_room(pen))
        return;
    int from = pen->x;
    beo_pen_printf(pen, BEO_INK_TEAL | BEO_BOLD, " %s", hint->name);
    beo_pen_printf(pen, 0, " %s", hint->meaning);
    beo_add_spot(dashboard, pen, from, BEO_SPOT_KEY, hint->key);
    beo_pen_split(pen, 1);
}

/* What narrows or marks the list, and where in it the cursor is. */
static void draw_standing(const struct beo_dashboard *dashboard, struct beo_pen *pen)
{
    const struct beo_scroll *scroll = &dashboard->scrolls[BEO_VIEW_TABLE];
    bool table = dashboard->view == BEO_VIEW_TABLE;
    char text[96];
    if (table && scroll->count > scroll->page && dashboard->listed_count &&
        beo_pen_room(pen) > 40) {
        snprintf(text, sizeof text, " %d/%d ", scroll->cursor + 1, scroll->count);
        beo_pen_right(pen, BEO_INK_FAINT, text);
    }
    if (dashboard->listed_count < dashboard->row_count || *dashboard->filter) {
        snprintf(text, sizeof text, " %.20s%s%zu of %zu ", dashboard->filter,
                 *dashboard->filter ? ": " : "", dashboard->listed_count, dashboard->row_count);
        beo_pen_right(pen, BEO_INK_AMBER | BEO_BOLD,
                      (int)strlen(text) <= beo_pen_room(pen) ? text : " filtered ");
    }
    if (dashboard->marks.count) {
        snprintf(text, sizeof text, " %zu marked ", dashboard->marks.count);
        beo_pen_right(pen, BEO_INK_TEAL | BEO_BOLD, text);
    }
    if (table && dashboard->following)
        beo_pen_right(pen, BEO_INK_FAINT, " following ");
}

static void draw_prompt(const struct beo_dashboard *dashboard, struct beo_pen pen)
{
    static const char *const prompts[][2] = {
        [BEO_DIALOG_FILTER] = {" Filter: ", "n[1-4], @group or text"},
        [BEO_DIALOG_TIME] = {" Go to: ", "03:12, yesterday 23:40, 2h, 2031-05-17 03:12"},
        [BEO_DIALOG_FILE] = {" Write: ", BEO_DEFAULT_MACHINEFILE},
    };
    beo_pen_text(&pen, BEO_INK_TEAL | BEO_BOLD, prompts[dashboard->dialog][0]);
    const char *tail = dashboard->typed;
    while (*tail && beo_canvas_measure(pen.canvas, tail) >= beo_pen_room(&pen))
        tail++;
    beo_pen_text(&pen, 0, tail);
    beo_pen_repeat(&pen, BEO_REVERSE, " ", 1);
    if (*dashboard->message.text)
        beo_pen_printf(&pen, BEO_INK_AMBER | BEO_BOLD, " %s", dashboard->message.text);
    else if (!*dashboard->typed)
        beo_pen_text(&pen, BEO_INK_FAINT, prompts[dashboard->dialog][1]);
    else if (dashboard->dialog == BEO_DIALOG_FILTER)
        beo_pen_printf(&pen, BEO_INK_FAINT, " %zu of %zu", dashboard->listed_count,
                       dashboard->row_count);
}

void beo_draw_footer(struct beo_dashboard *dashboard, struct beo_pen pen)
{
    beo_canvas_blank(pen.canvas, (struct beo_rect){pen.x, pen.y, beo_pen_room(&pen), 1});
    if (dashboard->dialog >= BEO_DIALOG_FILTER) {
        draw_prompt(dashboard, pen);
        return;
    }
    if (*dashboard->message.text) {
        beo_pen_printf(&pen, BEO_BOLD, " %s", dashboard->message.text);
        return;
    }
    draw_standing(dashboard, &pen);
    for (size_t i = 0; i < BEO_COUNT(hints); i++) {
        draw_hint(dashboard, &pen, &hints[i]);
        if (hints[i].key != 'q')
            continue;
        if (dashboard->marks.count)
            draw_hint(dashboard, &pen, &marked_hint);
        for (size_t j = 0; dashboard->at && j < BEO_COUNT(past_hints); j++)
            draw_hint(dashboard, &pen, &past_hints[j]);
    }
}

/* Clears a box in the middle of area, framed if there is room, and returns its inside. */
static struct beo_rect draw_box(struct beo_canvas *canvas, struct beo_rect area, int width,
                                int height, const char *title)
{
    if (area.width < width + 4 || area.height < 6) {
        beo_canvas_blank(canvas, area);
        return area;
    }
    struct beo_rect box = {0, 0, width + 4, beo_least(height + 2, area.height)};
    box.x = (area.width - box.width) / 2;
    box.y = (area.height - box.height) / 2;
    for (int line = 0; line < box.height; line++) {
        struct beo_pen pen = beo_pen_at(canvas, box, line);
        bool first = line == 0;
        bool last = line == box.height - 1;
        beo_pen_right(&pen, BEO_INK_FAINT, first ? "┐" : last ? "┘" : "│");
        beo_pen_text(&pen, BEO_INK_FAINT, first ? "┌─" : last ? "└" : "│");
        if (first)
            beo_pen_printf(&pen, BEO_BOLD, " %s ", title);
        beo_pen_repeat(&pen, BEO_INK_FAINT, first || last ? "─" : " ", box.width);
    }
    return (struct beo_rect){box.x + 2, box.y + 1, width, box.height - 2};
}

static void draw_help(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                      struct beo_rect area)
{
    enum {
        KEYS_WIDTH = 13,
        COLUMN_WIDTH = 38
    };
    int columns = area.width >= 2 * COLUMN_WIDTH + 4 ? 2 : 1;
    int lines = beo_divide_up(BEO_COUNT(help), columns);
    beo_canvas_blank(canvas, area);
    struct beo_rect inside = draw_box(canvas, area, columns * COLUMN_WIDTH, lines, "Keys");
    struct beo_scroll *scroll = &dashboard->dialog_scroll;
    beo_scroll_fit(scroll, beo_most(lines - inside.height, 0) + 1, inside.height);
    for (int i = 0; i < (int)BEO_COUNT(help); i++) {
        struct beo_pen line = beo_pen_at(canvas, inside, i % lines - scroll->cursor);
        beo_pen_split(&line, i / lines * COLUMN_WIDTH);
        struct beo_pen pen = beo_pen_split(&line, COLUMN_WIDTH);
        pen.end--;
        if (!help[i].meaning) {
            beo_draw_title(pen, help[i].keys, "");
            continue;
        }
        beo_pen_printf(&pen, BEO_INK_TEAL | BEO_BOLD, "%-*s ",
                       inside.width >= COLUMN_WIDTH ? KEYS_WIDTH - 1 : 0, help[i].keys);
        beo_pen_text(&pen, 0, help[i].meaning);
    }
}

static void draw_menu(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                      struct beo_rect area)
{
    enum {
        MENU_WIDTH = 33
    };
    bool metric = dashboard->dialog == BEO_DIALOG_METRIC;
    enum beo_column_id columns[BEO_COLUMN_COUNT];
    int count = beo_keys_menu(dashboard, metric, columns);
    struct beo_rect inside =
        draw_box(canvas, area, MENU_WIDTH, count, metric ? "Colour by" : "Sort by");
    struct beo_scroll *scroll = &dashboard->dialog_scroll;
    beo_scroll_fit(scroll, count, inside.height);
    for (int i = scroll->top; i < beo_least(scroll->top + inside.height, count); i++) {
        struct beo_pen pen = beo_pen_at(canvas, inside, i - scroll->top);
        beo_pen_printf(&pen, BEO_BOLD, " %-7s", beo_columns[columns[i]].heading);
        beo_pen_text(&pen, 0, beo_columns[columns[i]].help);
        if (i == scroll->cursor)
            beo_canvas_restyle(canvas, (struct beo_rect){inside.x, pen.y, inside.width, 1},
                               BEO_REVERSE | BEO_BOLD);
        pen.x = pen.end;
        beo_add_spot(dashboard, &pen, inside.x, BEO_SPOT_CHOICE, i);
    }
}

void beo_draw_dialog(struct beo_dashboard *dashboard, struct beo_canvas *canvas,
                     struct beo_rect area)
{
    if (dashboard->dialog == BEO_DIALOG_HELP)
        draw_help(dashboard, canvas, area);
    else if (dashboard->dialog == BEO_DIALOG_SORT || dashboard->dialog == BEO_DIALOG_METRIC)
        draw_menu(dashboard, canvas, area);
}
