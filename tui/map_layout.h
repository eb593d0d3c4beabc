/* map_layout.h - find the richest way to fit every node on one screen. No I/O. */
#ifndef BEO_TUI_MAP_LAYOUT_H
#define BEO_TUI_MAP_LAYOUT_H

#include "tui/canvas.h"

enum beo_cell_form {
    BEO_CELL_CARD,   /* name and figure over a chart */
    BEO_CELL_NAMED,  /* name and figure */
    BEO_CELL_FIGURE, /* figure */
    BEO_CELL_BLOCK,  /* a block as tall as the figure */
};

struct beo_map_request {
    struct beo_rect area;
    const int *sizes; /* the nodes in each section: a switch or a group */
    int section_count;
    int label_width; /* 0 for no labels */
    int name_width;
};

/* Nodes are counted through the sections in order. */
struct beo_map_cell {
    struct beo_rect area;
    int first;
    int count;
    int label; /* the section whose label goes to the left of this cell, or -1 */
};

struct beo_map_layout {
    enum beo_cell_form form;
    int merge; /* the most nodes in a cell */
    int label_width;
    struct beo_map_cell *cells; /* the caller frees them */
    size_t cell_count;
};

/* Every node is in exactly one cell, unless the area is empty. */
struct beo_map_layout beo_map_lay_out(const struct beo_map_request *request);

#endif
