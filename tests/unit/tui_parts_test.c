/* The dashboard's pure pieces: canvas, charts, the map's layout, and typed times. */
#include "tests/unit/unit.h"
#include "tui/chart.h"
#include "tui/map_layout.h"
#include "tui/moment.h"

#include <locale.h>
#include <math.h>
#include <string.h>
#include <time.h>

static struct beo_canvas canvas;

static struct beo_rect blank(int width, int height, bool unicode)
{
    CU_ASSERT_PTR_NOT_NULL_FATAL(setlocale(LC_CTYPE, unicode ? "C.UTF-8" : "C"));
    beo_canvas_reset(&canvas, width, height);
    canvas.unicode = unicode;
    return (struct beo_rect){0, 0, width, height};
}

static void expect(const char *expected)
{
    char *text = beo_canvas_text(&canvas);
    ASSERT_TEXT(text, expected);
    free(text);
    beo_canvas_free(&canvas);
}

static void text_is_made_safe_and_clipped_by_width(void)
{
    static const struct {
        const char *text;
        int width;
        bool unicode;
        const char *shown;
    } cases[] = {
        {"a\x1b[2Jb\tc\nd\x7f", 20, true, "a?[2Jb c d?\n"},
        {"\xc2\x9b"
         "1m \xff\xe2\x82",
         20, true, "?1m ???\n"},
        {"a\xe2\x80\x8b"
         "b",
         20, true, "ab\n"},
        {"計算ノード", 10, true, "計算ノード\n"},
        {"計算ノード", 7, true, "計算ノ…\n"},
        {"solver", 4, true, "sol…\n"},
        {"solver", 4, false, "sol~\n"},
        {"61°C é", 20, false, "61 C ??\n"},
    };
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        struct beo_pen pen = beo_pen_at(&canvas, blank(cases[i].width, 1, cases[i].unicode), 0);
        beo_pen_text(&pen, 0, cases[i].text);
        expect(cases[i].shown);
    }
}

static void half_a_wide_character_never_remains(void)
{
    struct beo_rect area = blank(6, 1, true);
    struct beo_pen pen = beo_pen_at(&canvas, area, 0);
    beo_pen_text(&pen, 0, "計算機");
    pen.x = 1;
    beo_pen_text(&pen, 0, "ab");
    expect(" ab 機\n");
}

static void text_wraps_at_blanks(void)
{
    struct beo_rect area = blank(9, 3, true);
    CU_ASSERT_EQUAL(beo_canvas_wrap(&canvas, area, 0, "start the monitor and then wait"), 3);
    expect("start the\nmonitor\nand then…\n");
}

static void unknown_does_not_look_like_zero(void)
{
    struct beo_rect area = blank(4, 1, true);
    beo_chart_curve(&canvas, area, 0, (struct beo_curve){(double[]){0, NAN, 50, 100}, 4, 3, 100});
    expect("▁·▄▇\n");
    area = blank(2, 2, true);
    beo_chart_curve(&canvas, area, 0, (struct beo_curve){(double[]){0, NAN, 40, 100}, 4, 3, 100});
    expect(" ⢸\n⡀⣿\n");
    struct beo_pen pen = beo_pen_at(&canvas, blank(4, 1, true), 0);
    beo_chart_bar(&pen, 0, NAN);
    expect("");
    pen = beo_pen_at(&canvas, blank(4, 1, true), 0);
    beo_chart_bar(&pen, 0, 0.375);
    expect("━╸··\n");
    for (enum beo_unit unit = BEO_UNIT_NUMBER; unit <= BEO_UNIT_SECONDS; unit++)
        ASSERT_TEXT(beo_chart_figure(NAN, unit).text, "-");
}

static void a_curve_moves_only_when_a_column_is_complete(void)
{
    const double values[] = {0, 0, 0, 0, 100, 100, 0, 0, 0, 0, 0};
    const char *const shown[] = {"▁▁▇▁\n", "▁▇▁▁\n", "▁▇▁▁\n", "▇▁▁▁\n"};
    for (int step = 0; step < 4; step++) {
        struct beo_rect area = blank(4, 1, true);
        beo_chart_sparkline(&canvas, area, 0, (struct beo_curve){values + step, 8, 7 + step, 100});
        expect(shown[step]);
    }
}

static void figures_are_short(void)
{
    ASSERT_TEXT(beo_chart_figure(999.6, BEO_UNIT_WATTS).text, "1.0kW");
    ASSERT_TEXT(beo_chart_figure(2.35e6, BEO_UNIT_WATTS).text, "2.35MW");
    ASSERT_TEXT(beo_chart_figure(99.96, BEO_UNIT_NUMBER).text, "100");
    ASSERT_TEXT(beo_chart_figure(2500, BEO_UNIT_MBIT_PER_S).text, "2.5Gb");
}

static void check_layout(const struct beo_map_request *request, int total)
{
    struct beo_rect area = request->area;
    struct beo_map_layout layout = beo_map_lay_out(request);
    bool *used = beo_alloc((size_t)area.width * (size_t)area.height, sizeof *used);
    int next = 0;
    bool sound = true;
    for (size_t i = 0; i < layout.cell_count && sound; i++) {
        struct beo_rect cell = layout.cells[i].area;
        int x = cell.x - (layout.cells[i].label >= 0 ? layout.label_width : 0);
        sound = layout.cells[i].first == next && layout.cells[i].count > 0 &&
                beo_rect_has(area, x, cell.y) &&
                beo_rect_has(area, cell.x + cell.width - 1, cell.y + cell.height - 1);
        for (; sound && x < cell.x + cell.width; x++) {
            sound = !used[cell.y * area.width + x];
            used[cell.y * area.width + x] = true;
        }
        next += layout.cells[i].count;
    }
    CU_ASSERT(sound && next == total);
    free(used);
    free(layout.cells);
}

static void the_map_holds_every_node_once_on_any_screen(void)
{
    int sizes[300];
    for (int round = 0; round < 400; round++) {
        struct beo_map_request request = {
            {0, 0, 1 + (int)unit_random(200), 1 + (int)unit_random(60)},
            sizes,
            1 + (int)unit_random(round % 2 ? BEO_COUNT(sizes) : 4),
            (int)unit_random(12),
            2 + (int)unit_random(20)};
        int total = 0;
        size_t largest = 1 + unit_random(round % 2 ? 40 : 1 + (size_t)round * 5);
        for (int i = 0; i < request.section_count; i++)
            total += sizes[i] = round % 3 ? 1 + (int)unit_random(largest) : 32;
        check_layout(&request, total);
    }
}

static void times_are_read_as_people_type_them(void)
{
    const int64_t now = 1800000000; /* 2027-01-15 09:00 in this zone */
    const int64_t hour = 3600;
    setenv("TZ", "CET-1", 1);
    tzset();
    const struct {
        const char *text;
        int64_t ago; /* -1 for an error */
    } cases[] = {
        {"03:00", 6 * hour},
        {" 8:59:30 ", 30},
        {"23:00", 10 * hour},
        {"Yesterday 03:00", 30 * hour},
        {"2h", 2 * hour},
        {"90 min ago", 5400},
        {"-1d", 24 * hour},
        {"2027-01-14T09:00", 24 * hour},
        {"2027-01-15", 9 * hour},
        {"1799999990", 10},
        {"now", now},
        {"2027-01-16", -1},
        {"2026-02-30 10:00", -1},
        {"25:00", -1},
        {"0312", -1},
        {"", -1},
        {"soon", -1},
        {"200y", -1},
    };
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        int64_t moment = now + 1;
        int status = beo_moment_parse(cases[i].text, now, &moment, NULL);
        CU_ASSERT_EQUAL(status < 0, cases[i].ago < 0);
        CU_ASSERT_EQUAL(now - moment, cases[i].ago);
    }
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(text_is_made_safe_and_clipped_by_width),
    UNIT_TEST(half_a_wide_character_never_remains),
    UNIT_TEST(text_wraps_at_blanks),
    UNIT_TEST(unknown_does_not_look_like_zero),
    UNIT_TEST(a_curve_moves_only_when_a_column_is_complete),
    UNIT_TEST(figures_are_short),
    UNIT_TEST(the_map_holds_every_node_once_on_any_screen),
    UNIT_TEST(times_are_read_as_people_type_them),
    {0},
};
