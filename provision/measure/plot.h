/* plot.h - charts, one below another, as an SVG picture. No I/O. NaN is left out. */
#ifndef BEO_PROVISION_MEASURE_PLOT_H
#define BEO_PROVISION_MEASURE_PLOT_H

#include "common/buffer.h"

#include <stdbool.h>

/* Starts zeroed. */
struct beo_plot {
    struct beo_buffer body;
    double height;
};

struct beo_plot_line {
    const char *label;
    const double *x; /* positive and rising */
    const double *y;
    size_t count;
    bool is_ideal; /* dashed and grey */
};

/* The x axis is logarithmic, and marked at the points of the longest line. */
struct beo_plot_chart {
    const char *title; /* with the unit of y */
    const char *x_label;
    bool x_is_bytes;
    bool log_y;
    const struct beo_plot_line *lines;
    size_t line_count;
};

void beo_plot_lines(struct beo_plot *plot, const struct beo_plot_chart *chart);
void beo_plot_bars(struct beo_plot *plot, const char *title, char *const *names,
                   const double *values, size_t count);
/* values[from * count + to], coloured by their share of good; a negative one is a failure. Of
 * many nodes, a square stands for the worst of several. */
void beo_plot_matrix(struct beo_plot *plot, const char *title, char *const *names,
                     const double *values, size_t count, double good);
/* Empties the plot, and returns the text for the caller to free. */
char *beo_plot_finish(struct beo_plot *plot);

#endif
