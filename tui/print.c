/* One frame as text, by the same drawing code as the live screen. */
#include "tui/top.h"

#include "tui/views.h"

#include <unistd.h>

/* A node sends detail only once it has been asked to. */
enum {
    DETAIL_TRIES = 30,
    DETAIL_PAUSE_US = 100000,
};

static void draw(const struct beo_top *top, struct beo_dashboard *dashboard,
                 struct beo_canvas *canvas)
{
    beo_canvas_reset(canvas, top->width,
                     top->height ? top->height : beo_draw_full_height(dashboard));
    beo_draw(dashboard, canvas);
}

static bool awaits_detail(enum beo_part_id id, const struct beo_part *part)
{
    return id == BEO_PART_DETAIL && !part->failed && !part->detail.count;
}

char *beo_top_print(const struct beo_top *top, struct beo_dashboard *dashboard)
{
    struct beo_canvas canvas = {.unicode = top->unicode};
    struct beo_client *client = beo_client_create(top->places);
    dashboard->printing = true;
    for (enum beo_part_id id = 0; id < BEO_PART_COUNT; id++) {
        struct beo_part part = {0};
        if (!dashboard->parts[id].arrived && beo_dashboard_want(dashboard, id, 0, &part.want)) {
            beo_part_fetch(&part, id, client, top->places);
            for (int tries = 0; awaits_detail(id, &part) && tries < DETAIL_TRIES; tries++) {
                usleep(DETAIL_PAUSE_US);
                beo_part_fetch(&part, id, client, top->places);
            }
            beo_dashboard_take(dashboard, id, &part);
        }
        beo_part_free(&part);
        /* This finds out which curves there is room for. */
        if (id == BEO_PART_NODES)
            draw(top, dashboard, &canvas);
    }
    draw(top, dashboard, &canvas);
    char *text = beo_canvas_text(&canvas);
    beo_canvas_free(&canvas);
    beo_client_destroy(client);
    return text;
}
