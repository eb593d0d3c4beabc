/* keys.h - what keys and clicks do to a dashboard. No I/O. */
#ifndef BEO_TUI_KEYS_H
#define BEO_TUI_KEYS_H

#include "tui/dashboard.h"
#include "tui/input.h"

/* What a key asks of the world outside the dashboard. */
enum beo_errand {
    BEO_ERRAND_NOTHING,
    BEO_ERRAND_QUIT,
    BEO_ERRAND_REPAINT,
    BEO_ERRAND_SHELL, /* on the selected node */
    BEO_ERRAND_WRITE, /* a machinefile of the marked nodes, at the path typed */
};

/* The dashboard must have been drawn since it last changed. now is in epoch seconds. */
enum beo_errand beo_keys_press(struct beo_dashboard *dashboard, struct beo_input input,
                               int64_t now);

/* ---- Shared by the files that handle keys ---- */

/* Moves the cursor if the key is one that does, and says whether it was. */
bool beo_keys_scroll(struct beo_scroll *scroll, int key);
/* The cell that holds the selected node; NULL in other views. */
const struct beo_spot *beo_keys_map_cell(const struct beo_dashboard *dashboard);
/* Says whether the key led to a cell. */
bool beo_keys_map_move(struct beo_dashboard *dashboard, int key);
void beo_keys_open(struct beo_dashboard *dashboard, enum beo_dialog dialog);
/* A key while a dialog is open. */
enum beo_errand beo_keys_dialog(struct beo_dashboard *dashboard, int key, int64_t now);
/* Choosing the same column again reverses the order. */
void beo_keys_sort(struct beo_dashboard *dashboard, enum beo_column_id column);

/* The columns that a menu offers, which are those with something in them. Returns how many. */
int beo_keys_menu(const struct beo_dashboard *dashboard, bool numbers_only,
                  enum beo_column_id columns[BEO_COLUMN_COUNT]);

#endif
