/* top.h - run a dashboard against a cluster's monitor, on the terminal or once as text. */
#ifndef BEO_TUI_TOP_H
#define BEO_TUI_TOP_H

#include "tui/dashboard.h"

struct beo_top {
    struct beo_origin origin;
    bool unicode;

    /* For beo_top_print(). A height of 0 is as many lines as the view needs. */
    int width;
    int height;

    /* For beo_top_run(). */
    double delay_s;
    bool colour;
    bool mouse;
    void *context;
    /* Has the terminal to itself until it returns. */
    int (*open_shell)(void *context, const char *node, struct beo_error *err);
    /* Leaves in outcome a line for the user either way. Fails with errno EEXIST if the file is
     * there and replace is false. */
    int (*write_machinefile)(void *context, const struct beo_dashboard *dashboard, const char *path,
                             bool replace, struct beo_error *outcome);
};

/* One frame as text, for the caller to free. Blocks. */
char *beo_top_print(const struct beo_top *top, struct beo_dashboard *dashboard);

/* Runs until the user quits (returns 0), or a signal comes or the terminal goes (returns the
 * signal, SIGHUP for the latter). Returns -1 if it cannot start. Sets *stuck if a thread still
 * waits for the monitor: then leave by _exit(), since exit() would wait for it too. */
int beo_top_run(const struct beo_top *top, struct beo_dashboard *dashboard, bool *stuck,
                struct beo_error *err);

#endif
