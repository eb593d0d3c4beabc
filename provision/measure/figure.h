/* figure.h - measured numbers as text and as JSON. NaN is unknown. */
#ifndef BEO_PROVISION_MEASURE_FIGURE_H
#define BEO_PROVISION_MEASURE_FIGURE_H

#include "common/units.h"

#include <jansson.h>

/* Three significant digits, and no exponent: "0.0123", "45.6", "7890". Unknown is "-". */
struct beo_shown beo_show_figure(double value);
/* "850 ns", "45.6 us", "1.20 s". */
struct beo_shown beo_show_seconds(double seconds);
/* null unless it is finite, and the reverse. */
json_t *beo_figure_json(double value);
double beo_figure_of(const json_t *object, const char *key);

/* The value that this share of the known ones do not exceed, or NaN. Reorders values. */
double beo_quantile(double *values, size_t count, double share);

#endif
