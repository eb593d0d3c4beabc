/* One frame as text, by the same drawing code as the live screen. */
#include "tui/top.h"

#include "tui/views.h"

#include <math.h>
#include <unistd.h>

/* A node sends detail only once it has been asked to, and rates only with the next sample. */
enum {
    DETAIL_PAUSE_US = 100000,
    TRIES_A_SECOND = 1000000 / DETAIL_PAUSE_US,
    DETAIL_GRACE_S = 3,
};

static void draw(const struct beo_top *top, struct beo_dashboard *dashboard,
                 struct beo_canvas *canvas)
{
    beo_canvas_reset(canvas, top->width,
                     top->height ? top->height : beo_draw_full_height(dashboard));
    beo_draw(dashboard, canvas);
}

static bool lacks_rates(const struct beo_detail *detail)
{
    for (size_t i = 0; i < detail->count; i++)
        if (detail->rows[i].kind == BEO_DETAIL_CORE)
            return isnan(detail->rows[i].values[0]);
    return !detail->count;
}

static void await_detail(const struct beo_top *top, const struct beo_dashboard *dashboard,
                         struct beo_client *client, struct beo_part *part)
{
    int tries = (beo_dashboard_snapshot(dashboard)->interval_s + DETAIL_GRACE_S) * TRIES_A_SECOND;
    for (; tries > 0 && !part->failed && lacks_rates(&part->detail); tries--) {
        usleep(DETAIL_PAUSE_US);
        beo_part_fetch(part, BEO_PART_DETAIL, client, &top->origin);
    }
}

char *beo_top_print(const struct beo_top *top, struct beo_dashboard *dashboard)
{
    struct beo_canvas canvas = {.unicode = top->unicode};
    struct beo_client *client = beo_client_create(top->origin.places);
    dashboard->printing = true;
    for (enum beo_part_id id = 0; id < BEO_PART_COUNT; id++) {
        struct beo_part part = {0};
        if (!dashboard->parts[id].arrived && beo_dashboard_want(dashboard, id, 0, &part.want)) {
            beo_part_fetch(&part, id, client, &top->origin);
            if (id == BEO_PART_DETAIL)
                await_detail(top, dashboard, client, &part);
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
