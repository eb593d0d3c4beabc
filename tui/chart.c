#include "tui/chart.h"

#include <math.h>
#include <stdio.h>

static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

static int share(double fraction, int whole)
{
    return (int)lround(fmin(fmax(fraction, 0), 1) * whole);
}

const char *beo_chart_block(double fraction)
{
    return isnan(fraction) ? " " : eighths[1 + share(fraction, BEO_CHART_LEVELS - 1)];
}

void beo_chart_bar(struct beo_pen *pen, unsigned style, double fraction)
{
    if (isnan(fraction))
        return;
    int halves = share(fraction, 2 * beo_pen_room(pen));
    beo_pen_repeat(pen, style, "━", halves / 2);
    beo_pen_repeat(pen, style, "╸", halves % 2);
    beo_pen_repeat(pen, BEO_INK_FAINT, "·", beo_pen_room(pen));
}

double beo_chart_peak(const double *values, size_t count)
{
    double peak = NAN;
    for (size_t i = 0; i < count; i++)
        peak = fmax(peak, values[i]);
    return peak;
}

double beo_chart_mean(const double *values, size_t count)
{
    double sum = 0;
    double known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i])) {
            sum += values[i];
            known++;
        }
    return known ? sum / known : NAN;
}

/* The mean of the values under a column, counted from the right. */
static double column_value(struct beo_curve curve, int64_t column, int64_t width)
{
    int64_t count = (int64_t)curve.count;
    int64_t behind = count >= 2 * width ? (curve.last_step + 1) % (count / width) : 0;
    int64_t end = count - column * count / width;
    int64_t start = count - (column + 1) * count / width;
    if (count % width == 0 && behind) {
        end = column ? end + count / width - behind : count;
        start += count / width - behind;
    }
    if (start == end)
        start--;
    return start < 0 ? NAN : beo_chart_mean(curve.values + start, (size_t)(end - start));
}

void beo_chart_curve(struct beo_canvas *canvas, struct beo_rect area, unsigned style,
                     struct beo_curve curve)
{
    for (int column = 0; column < area.width; column++) {
        double value = column_value(curve, column, area.width);
        if (isnan(value))
            continue;
        double fraction = curve.top > 0 ? value / curve.top : 0;
        int level = 1 + share(fraction, 8 * area.height - 2);
        struct beo_rect strip = {area.x + area.width - 1 - column, area.y, 1, area.height};
        for (int line = area.height - 1; level > 0; line--, level -= 8) {
            struct beo_pen pen = beo_pen_at(canvas, strip, line);
            beo_pen_repeat(&pen, style, eighths[beo_least(level, 8)], 1);
        }
    }
}

void beo_chart_sparkline(struct beo_canvas *canvas, struct beo_rect area, unsigned style,
                         struct beo_curve curve)
{
    if (area.width > 0 && curve.count > (size_t)area.width) {
        size_t extra = curve.count % (size_t)area.width;
        curve.values += extra;
        curve.count -= extra;
    }
    beo_chart_curve(canvas, area, style, curve);
}

double beo_chart_ceiling(double peak, enum beo_unit unit)
{
    if (unit == BEO_UNIT_PERCENT)
        return 100;
    if (unit == BEO_UNIT_CELSIUS)
        return fmax(peak, 100);
    /* The floor keeps the chatter of an idle link from filling the chart. */
    if (unit == BEO_UNIT_BYTES || unit == BEO_UNIT_BYTES_PER_S)
        return exp2(ceil(log2(fmax(peak, 65536))));
    double step = pow(10, floor(log10(fmax(peak, 1))));
    return ceil(fmax(peak, 1) / step) * step;
}

struct beo_shown beo_chart_figure(double value, enum beo_unit unit)
{
    struct beo_shown shown = {"-"};
    char *text = shown.text;
    if (!(fabs(value) < 1e18))
        return shown;
    if (unit == BEO_UNIT_BYTES || unit == BEO_UNIT_BYTES_PER_S)
        return beo_show_bytes(value);
    if (unit == BEO_UNIT_SECONDS)
        return beo_show_duration(value);
    if (unit == BEO_UNIT_PERCENT)
        snprintf(text, sizeof shown.text, "%.0f%%", value);
    else if (unit == BEO_UNIT_CELSIUS)
        snprintf(text, sizeof shown.text, "%.0f°C", value);
    else if (unit == BEO_UNIT_MBIT_PER_S)
        snprintf(text, sizeof shown.text, value < 1e3 ? "%.4gMb" : "%.4gGb",
                 value < 1e3 ? value : value / 1e3);
    else if (unit != BEO_UNIT_WATTS)
        snprintf(text, sizeof shown.text, "%.*f", value < 99.95, value);
    else if (value < 999.5)
        snprintf(text, sizeof shown.text, "%.*fW", value < 9.95, value);
    else if (value < 999500)
        snprintf(text, sizeof shown.text, "%.*fkW", value < 9950, value / 1e3);
    else
        snprintf(text, sizeof shown.text, "%.2fMW", value / 1e6);
    return shown;
}
