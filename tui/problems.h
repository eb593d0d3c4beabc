/* problems.h - gather what is wrong: nodes that are down, alerts and outliers. No I/O. */
#ifndef BEO_TUI_PROBLEMS_H
#define BEO_TUI_PROBLEMS_H

#include "tui/dashboard.h"

/* Replaces the dashboard's problems, and gives each of its rows a health and a note. */
void beo_problems_find(struct beo_dashboard *dashboard);
void beo_problems_clear(struct beo_dashboard *dashboard);

#endif
