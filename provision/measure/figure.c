#include "provision/measure/figure.h"

#include <math.h>
#include <stdio.h>

static struct beo_shown show(double value, const char *unit)
{
    struct beo_shown shown = {"-"};
    int decimals = 0;
    while (value != 0 && decimals < 6 && fabs(value) * pow(10, decimals) < 99.95)
        decimals++;
    if (isfinite(value))
        snprintf(shown.text, sizeof shown.text, "%.*f%s", decimals, value, unit);
    return shown;
}

struct beo_shown beo_show_figure(double value)
{
    return show(value, "");
}

struct beo_shown beo_show_seconds(double seconds)
{
    if (seconds >= 0.9995 || seconds == 0)
        return show(seconds, " s");
    if (seconds >= 0.9995e-3)
        return show(seconds * 1e3, " ms");
    return seconds >= 0.9995e-6 ? show(seconds * 1e6, " us") : show(seconds * 1e9, " ns");
}

json_t *beo_figure_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

double beo_figure_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double beo_quantile(double *values, size_t count, double share)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[known++] = values[i];
    if (!known)
        return NAN;
    qsort(values, known, sizeof *values, compare);
    double place = share * (double)(known - 1);
    double below = values[(size_t)floor(place)];
    return below + (values[(size_t)ceil(place)] - below) * (place - floor(place));
}
