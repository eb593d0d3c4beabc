/* Each section gets a lane: its label, then its cells, wrapped. Lanes fill columns as text does in
 * a newspaper. Cells shrink until all fits, and then merge. When labels would crowd out the cells,
 * sections run on from each other, and each line is labelled with the one that it starts in. */
#include "tui/map_layout.h"

enum {
    LANE_GAP = 2,
    WIDEST_CARD = 64,
    FIGURE_WIDTH = 6,
};

static const struct shape {
    enum beo_cell_form form;
    int width; /* a card or a named cell grows with long names */
    int height;
    int gap_x;
    int gap_y;
} shapes[] = {
    {BEO_CELL_CARD, 40, 8, 3, 1}, {BEO_CELL_CARD, 30, 6, 3, 1},  {BEO_CELL_CARD, 20, 4, 3, 1},
    {BEO_CELL_CARD, 15, 3, 2, 1}, {BEO_CELL_CARD, 15, 2, 2, 1},  {BEO_CELL_CARD, 12, 2, 2, 0},
    {BEO_CELL_NAMED, 0, 1, 2, 0}, {BEO_CELL_FIGURE, 5, 1, 1, 0}, {BEO_CELL_BLOCK, 2, 1, 1, 0},
    {BEO_CELL_BLOCK, 1, 1, 1, 0}, {BEO_CELL_BLOCK, 1, 1, 0, 0},
};

#define SMALLEST (shapes[BEO_COUNT(shapes) - 1])

struct plan {
    struct shape shape;
    int merge;
    int columns;
};

/* Returns whether the plan fits. Adds the cells to layout, unless it is NULL. */
static bool place_lanes(const struct beo_map_request *request, struct plan plan,
                        struct beo_map_layout *layout)
{
    struct beo_rect area = request->area;
    struct shape shape = plan.shape;
    int pitch_x = shape.width + shape.gap_x;
    int pitch_y = shape.height + shape.gap_y;
    int lane_width = (area.width + LANE_GAP) / plan.columns;
    int usable = lane_width - LANE_GAP - request->label_width + shape.gap_x;
    int room = usable / pitch_x;
    int most_lines = (area.height + shape.gap_y) / pitch_y;
    int column = 0;
    int line = 0;
    int first = 0;
    for (int section = 0; section < request->section_count; section++) {
        int size = request->sizes[section];
        int cells = beo_divide_up(size, plan.merge);
        int lines = room > 0 ? beo_divide_up(cells, room) : most_lines + 1;
        if (line + lines > most_lines) {
            column++;
            line = 0;
        }
        if (lines > most_lines || column == plan.columns)
            return false;
        int across = beo_divide_up(cells, lines);
        if (shape.form == BEO_CELL_CARD) {
            pitch_x = beo_least(usable / (request->section_count > 1 ? room : across), WIDEST_CARD);
            shape.width = beo_most(pitch_x - shape.gap_x, plan.shape.width);
        }
        for (int i = 0; layout && i < cells; i++)
            *BEO_APPEND(layout->cells, layout->cell_count) = (struct beo_map_cell){
                {area.x + column * lane_width + request->label_width + i % across * pitch_x,
                 area.y + (line + i / across) * pitch_y, shape.width, shape.height},
                first + i * plan.merge,
                beo_least(plan.merge, size - i * plan.merge),
                i == 0 && request->label_width ? section : -1};
        line += lines;
        first += size;
    }
    return true;
}

static bool try_lanes(const struct beo_map_request *request, struct shape shape, int merge,
                      struct beo_map_layout *layout)
{
    if (shape.form <= BEO_CELL_NAMED)
        shape.width = beo_most(shape.width, request->name_width + 1 + FIGURE_WIDTH);
    int most_columns = request->area.width / (request->label_width + shape.width);
    for (int columns = 1; columns <= beo_least(most_columns, request->section_count); columns++) {
        struct plan plan = {shape, merge, columns};
        if (place_lanes(request, plan, NULL)) {
            *layout = (struct beo_map_layout){shape.form, merge, request->label_width, NULL, 0};
            return place_lanes(request, plan, layout);
        }
    }
    return false;
}

/* The cells that each section takes if all but the last take the same whole number, else 0. */
static int even_stride(const struct beo_map_request *request, int merge)
{
    for (int i = 1; i < request->section_count - 1; i++)
        if (request->sizes[i] != request->sizes[0])
            return 0;
    return request->sizes[0] % merge ? 0 : request->sizes[0] / merge;
}

static struct beo_map_layout run_on(const struct beo_map_request *request, int total)
{
    struct beo_rect area = request->area;
    struct beo_map_layout layout = {BEO_CELL_BLOCK, 1, 0, NULL, 0};
    if (area.width >= 4 * request->label_width)
        layout.label_width = request->label_width;
    int across = area.width - layout.label_width;
    /* Powers of two, since racks and switches come in them: cells then seldom straddle two. */
    while (beo_divide_up(total, layout.merge) > across * area.height)
        layout.merge *= 2;
    int stride = even_stride(request, layout.merge);
    int apart = stride ? (across + 1) / (stride + 1) * stride : 0;
    int together = stride ? across / stride * stride : 0;
    int fewest_across = beo_divide_up(beo_divide_up(total, layout.merge), area.height);
    bool gaps = apart >= fewest_across;
    across = gaps ? apart : together >= fewest_across ? together : across;
    int section = 0;
    int section_end = request->sizes[0];
    for (int i = 0, first = 0; first < total; i++, first += layout.merge) {
        while (first >= section_end)
            section_end += request->sizes[++section];
        int x = i % across + (gaps ? i % across / stride : 0);
        *BEO_APPEND(layout.cells, layout.cell_count) =
            (struct beo_map_cell){{area.x + layout.label_width + x, area.y + i / across, 1, 1},
                                  first,
                                  beo_least(layout.merge, total - first),
                                  i % across == 0 && layout.label_width ? section : -1};
    }
    return layout;
}

struct beo_map_layout beo_map_lay_out(const struct beo_map_request *request)
{
    struct beo_map_layout layout = {.merge = 1};
    int total = 0;
    for (int i = 0; i < request->section_count; i++)
        total += request->sizes[i];
    if (request->area.width < 1 || request->area.height < 1 || !total)
        return layout;
    for (size_t i = 0; i < BEO_COUNT(shapes); i++)
        if (try_lanes(request, shapes[i], 1, &layout))
            return layout;
    struct beo_map_layout fallback = run_on(request, total);
    for (int merge = 2; merge <= fallback.merge * 2 && fallback.merge > 1; merge++)
        if (try_lanes(request, SMALLEST, merge, &layout)) {
            free(fallback.cells);
            return layout;
        }
    return fallback;
}
