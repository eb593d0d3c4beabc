#include "provision/measure/plot.h"

#include "common/text.h"
#include "provision/measure/figure.h"

#include <math.h>
#include <string.h>

#define WIDTH 820
#define LEFT 90.0
#define AREA_WIDTH 560.0
#define AREA_HEIGHT 220.0
#define TITLE_HEIGHT 48
#define MAX_SQUARES 128
#define MAX_LABELS 32

static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"};

static void put_text(struct beo_plot *plot, double x, double y, const char *anchor,
                     const char *attributes, const char *text)
{
    char *clean = beo_text_clean(beo_strdup(text), false);
    beo_buffer_printf(&plot->body, "<g transform='translate(%.1f %.1f)'><text text-anchor='%s' %s>",
                      x, y, anchor, attributes);
    for (const char *at = clean; *at; at++)
        beo_buffer_printf(&plot->body, strchr("<>&", *at) ? "&#%d;" : "%c", *at);
    beo_buffer_puts(&plot->body, "</text></g>\n");
    free(clean);
}

static void put_box(struct beo_plot *plot, double x, double y, double width, double height,
                    const char *colour)
{
    beo_buffer_printf(&plot->body,
                      "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'/>\n", x, y,
                      width, height, colour);
}

/* Returns the top of the panel's own area. */
static double start_panel(struct beo_plot *plot, const char *title, double height)
{
    double top = plot->height + TITLE_HEIGHT;
    put_text(plot, 20, top - 20, "start", "font-size='15' font-weight='bold'", title);
    plot->height = top + height;
    return top;
}

/* Ends and step are logarithms on a logarithmic axis. */
struct axis {
    double low;
    double high;
    double step;
    bool log;
};

static double share_of(const struct axis *axis, double value)
{
    double span = axis->high - axis->low;
    return span > 0 ? ((axis->log ? log10(value) : value) - axis->low) / span : 0.5;
}

static bool is_drawn(const struct beo_plot_chart *chart, double y)
{
    return isfinite(y) && (y > 0 || !chart->log_y);
}

static struct axis y_axis(const struct beo_plot_chart *chart)
{
    double least = INFINITY;
    double most = 0;
    for (const struct beo_plot_line *line = chart->lines; line < chart->lines + chart->line_count;
         line++)
        for (size_t i = 0; i < line->count; i++)
            if (is_drawn(chart, line->y[i])) {
                least = fmin(least, line->y[i]);
                most = fmax(most, line->y[i]);
            }
    if (most <= 0)
        return (struct axis){0, 1, 1, chart->log_y};
    if (chart->log_y) {
        double step = log10(most <= 256 * least ? 2 : 10);
        double low = floor(log10(least) / step + 1e-9);
        double high = fmax(low + 1, ceil(log10(most) / step - 1e-9));
        return (struct axis){step * low, step * high, step, true};
    }
    double step = pow(10, floor(log10(most)));
    step /= most < 2 * step ? 5 : most < 5 * step ? 2 : 1;
    return (struct axis){0, step * ceil(most / step), step, false};
}

struct frame {
    double bottom;
    struct axis x;
    struct axis y;
};

static void draw_axes(struct beo_plot *plot, const struct beo_plot_chart *chart,
                      const struct frame *frame, const struct beo_plot_line *longest)
{
    long steps = lround((frame->y.high - frame->y.low) / frame->y.step);
    for (long i = 0; i <= steps; i++) {
        double mark = frame->y.low + (double)i * frame->y.step;
        double y = frame->bottom - AREA_HEIGHT * (double)i / (double)steps;
        char *label = beo_format("%.7g", chart->log_y ? pow(10, mark) : mark);
        put_box(plot, LEFT, y, AREA_WIDTH, 1, i ? "#e4e4e4" : "#888");
        put_text(plot, LEFT - 8, y + 4, "end", "", label);
        free(label);
    }
    double labelled = -INFINITY;
    for (size_t i = 0; i < longest->count; i++) {
        double x = LEFT + AREA_WIDTH * share_of(&frame->x, longest->x[i]);
        char *label = beo_format("%.0f", longest->x[i]);
        put_box(plot, x, frame->bottom, 1, 5, "#888");
        if (x - labelled > 30)
            put_text(plot, labelled = x, frame->bottom + 18, "middle", "",
                     chart->x_is_bytes ? beo_show_bytes(longest->x[i]).text : label);
        free(label);
    }
    put_text(plot, LEFT + AREA_WIDTH / 2, frame->bottom + 36, "middle", "", chart->x_label);
}

static void draw_line(struct beo_plot *plot, const struct beo_plot_chart *chart,
                      const struct frame *frame, size_t index)
{
    const struct beo_plot_line *line = &chart->lines[index];
    const char *colour = line->is_ideal ? "#777" : colours[index % BEO_COUNT(colours)];
    struct beo_buffer path = {0};
    for (size_t i = 0; i < line->count; i++) {
        if (!is_drawn(chart, line->y[i]))
            continue;
        double x = LEFT + AREA_WIDTH * share_of(&frame->x, line->x[i]);
        double y = frame->bottom - AREA_HEIGHT * share_of(&frame->y, line->y[i]);
        beo_buffer_printf(&path, "%c%.1f %.1f", path.length ? 'L' : 'M', x, y);
        if (!line->is_ideal)
            put_box(plot, x - 3, y - 3, 6, 6, colour);
    }
    double legend = frame->bottom - AREA_HEIGHT + 10 + 20 * (double)index;
    beo_buffer_printf(&plot->body,
                      "<path d='%sM%.1f %.1fh22' fill='none' stroke='%s' stroke-width='2' %s/>\n",
                      beo_buffer_text(&path), LEFT + AREA_WIDTH + 20, legend, colour,
                      line->is_ideal ? "stroke-dasharray='6 4'" : "");
    put_text(plot, LEFT + AREA_WIDTH + 48, legend + 4, "start", "", line->label);
    beo_buffer_free(&path);
}

void beo_plot_lines(struct beo_plot *plot, const struct beo_plot_chart *chart)
{
    const struct beo_plot_line *longest = chart->lines;
    for (size_t i = 1; i < chart->line_count; i++)
        longest = chart->lines[i].count > longest->count ? &chart->lines[i] : longest;
    if (!chart->line_count || !longest->count)
        return;
    struct frame frame = {start_panel(plot, chart->title, AREA_HEIGHT + 44) + AREA_HEIGHT,
                          {log10(longest->x[0]), log10(longest->x[longest->count - 1]), 0, true},
                          y_axis(chart)};
    draw_axes(plot, chart, &frame, longest);
    for (size_t i = 0; i < chart->line_count; i++)
        draw_line(plot, chart, &frame, i);
}

void beo_plot_bars(struct beo_plot *plot, const char *title, char *const *names,
                   const double *values, size_t count)
{
    const double row = 20;
    const double left = 2 * LEFT;
    double top = start_panel(plot, title, row * (double)count);
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, values[i]);
    for (size_t i = 0; i < count; i++) {
        double y = top + row * (double)i;
        double width = values[i] > 0 ? AREA_WIDTH * values[i] / most : 0;
        put_text(plot, left - 8, y + 12, "end", "", names[i]);
        put_box(plot, left, y, width, row - 4, colours[0]);
        put_text(plot, left + width + 6, y + 12, "start", "", beo_show_figure(values[i]).text);
    }
}

/* The last that the share reaches. */
static const struct shade {
    double share;
    const char *colour;
    const char *label;
} shades[] = {
    {-INFINITY, "#222", "no connection"}, {0, "#e4572e", "under 25%"},
    {0.25, "#f4a259", "under 50%"},       {0.5, "#dbe9f6", "under 80%"},
    {0.8, "#8fc1e3", "80% or more"},
};

static const char *colour_of(double value, double good)
{
    const char *colour = "#f2f2f2";
    for (size_t i = 0; i < BEO_COUNT(shades); i++)
        colour = (value < 0 ? value : value / good) >= shades[i].share ? shades[i].colour : colour;
    return colour;
}

static double least_of(const double *values, size_t count, size_t from, size_t to, size_t group)
{
    double least = NAN;
    for (size_t a = from; a < from + group && a < count; a++)
        for (size_t b = to; b < to + group && b < count; b++)
            least = fmin(least, values[a * count + b]);
    return least;
}

void beo_plot_matrix(struct beo_plot *plot, const char *title, char *const *names,
                     const double *values, size_t count, double good)
{
    const double headings = 50;
    size_t group = (count + MAX_SQUARES - 1) / MAX_SQUARES;
    size_t squares = (count + group - 1) / group;
    size_t label_step = (squares + MAX_LABELS - 1) / MAX_LABELS;
    double side = fmin(60, AREA_WIDTH / (double)squares);
    double top = start_panel(plot, title, headings + fmax(side * (double)squares, 130)) + headings;
    for (size_t row = 0; row < squares; row++) {
        double along = side * (double)row;
        if (row % label_step == 0) {
            put_text(plot, LEFT - 6, top + along + side / 2 + 4, "end", "", names[row * group]);
            put_text(plot, LEFT + along + side / 2, top - 6, "start", "transform='rotate(-50)'",
                     names[row * group]);
        }
        for (size_t column = 0; column < squares; column++) {
            double value = least_of(values, count, row * group, column * group, group);
            double x = LEFT + side * (double)column;
            put_box(plot, x, top + along, side * 0.95, side * 0.95, colour_of(value, good));
            if (side > 44 && value >= 0)
                put_text(plot, x + side / 2, top + along + side / 2 + 3, "middle", "",
                         beo_show_figure(value).text);
        }
    }
    double x = LEFT + side * (double)squares + 20;
    put_text(plot, x, top + 10, "start", "", "of a sound link:");
    for (size_t i = 0; i < BEO_COUNT(shades); i++) {
        size_t row = BEO_COUNT(shades) - i;
        double y = top + 20 * (double)row;
        put_box(plot, x, y, 14, 14, shades[i].colour);
        put_text(plot, x + 20, y + 11, "start", "", shades[i].label);
    }
}

char *beo_plot_finish(struct beo_plot *plot)
{
    char *text = beo_format("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%.0f' "
                            "font-family='sans-serif' font-size='12' fill='#222'>\n"
                            "<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n",
                            WIDTH, plot->height + 20, beo_buffer_text(&plot->body));
    beo_buffer_free(&plot->body);
    plot->height = 0;
    return text;
}
