/* tui_scene.h - a dashboard with made-up data, and a way to look at it and press its keys. */
#ifndef BEO_TESTS_TUI_SCENE_H
#define BEO_TESTS_TUI_SCENE_H

#include "tests/unit/unit.h"
#include "tui/keys.h"
#include "tui/views.h"

#include <string.h>

#define SCENE_NOW 1800000000 /* 2027-01-15 08:00:00 UTC */

struct scene {
    struct beo_dashboard dashboard;
    struct beo_canvas canvas;
    struct beo_node_status *nodes; /* n1, n2 and so on; change them, then call scene_update() */
    size_t count;
    int64_t now;
    int width;
    int height;
    char *text;
};

/* Alike nodes, all up at 99% CPU, 32 to a switch, the first two in the group "gpu". The screen is
 * 80x24 in UTF-8, and the time zone UTC. */
void scene_open(struct scene *scene, size_t count);
void scene_close(struct scene *scene);
void scene_stop_node(struct scene *scene, size_t position);
/* Delivers the nodes a second later, or at the moment wanted, with an alert if node is not NULL. */
void scene_update_with_alert(struct scene *scene, const char *node, const char *message);
void scene_update(struct scene *scene);
/* Delivers rising curves for all that the screen wants. */
void scene_add_curves(struct scene *scene);
void scene_lose_monitor(struct scene *scene);

/* These last until the next of them. */
const char *scene_screen(struct scene *scene);
const char *scene_line(struct scene *scene, const char *holding);

enum beo_errand scene_press(struct scene *scene, int key);
enum beo_errand scene_type(struct scene *scene, const char *keys);
/* Clicks where the screen shows text, which must be ASCII. */
void scene_click(struct scene *scene, const char *text);

#define ASSERT_LACKS(actual, part) CU_ASSERT_PTR_NULL(strstr(actual, part))

#endif
