/* graph.h - draw series with librrd, in a process of its own: `beo-monitor graph`.
 *
 * The description is JSON:
 *   {"format": "PNG" or "SVG", "width": 900, "height": 300, "title": "...", "metric": "load1",
 *    "from": 1800000000, "first_time": 1800000004, "step_s": 4, "band": false,
 *    "series": [{"label": "n1", "values": [0.5, null, ...]}, ...]}
 * The metric gives the unit. With band, the three series are lowest, mean and highest. */
#ifndef BEO_MONITOR_GRAPH_H
#define BEO_MONITOR_GRAPH_H

#include "common/error.h"

#include <stdio.h>

#define BEO_GRAPH_MAX_LINES 8

int beo_graph_draw(FILE *description, FILE *image, struct beo_error *err);

#endif
