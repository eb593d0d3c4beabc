/* Whole screens, from made-up snapshots and keys. */
#include "tests/unit/tui_scene.h"

#include <math.h>

static struct scene scene;
static struct beo_dashboard *const dashboard = &scene.dashboard;

static void set_cpu(size_t first, size_t end, double percent)
{
    for (size_t i = first; i < end; i++)
        scene.nodes[i].values[BEO_CPU_PERCENT] = percent;
}

static void the_header_sums_up_the_nodes_that_are_up(void)
{
    scene_open(&scene, 16);
    scene_update(&scene);
    ASSERT_CONTAINS(scene_screen(&scene), "All is well");
    scene_stop_node(&scene, 4);
    scene_update(&scene);
    const char *parts[] = {"NODES 15/16 up", "1 down", "119/120 cores", "120G of 480G",
                           "75M/s",          "2.2kW",  "X n5: down",    "live 08:00:02"};
    for (size_t i = 0; i < BEO_COUNT(parts); i++)
        ASSERT_CONTAINS(scene_screen(&scene), parts[i]);
    ASSERT_TEXT(scene_line(&scene, "down  for"), " X n5    down  for 5m03s");
    scene_close(&scene);
}

static void a_rank_on_each_core_keeps_all_cores_busy(void)
{
    scene_open(&scene, 2);
    scene.nodes[0].threads = scene.nodes[1].threads = 16;
    set_cpu(0, 2, 50);
    scene_update(&scene);
    ASSERT_CONTAINS(scene_screen(&scene), "16/16 cores");
    scene_close(&scene);
}

static void columns_drop_by_priority_but_the_sorted_one_stays(void)
{
    scene_open(&scene, 16);
    scene_update(&scene);
    scene.width = 200;
    ASSERT_CONTAINS(scene_line(&scene, "NODE▲"), "POWER");
    ASSERT_LACKS(scene_line(&scene, "NODE▲"), "RDMA");
    scene.width = 20;
    ASSERT_TEXT(scene_line(&scene, "NODE▲"), "  NODE▲  CPU  MEM");
    beo_keys_sort(dashboard, BEO_COLUMN_POWER);
    ASSERT_TEXT(scene_line(&scene, "POWER"), "  NODE   CPU ▼POWER");
    scene_close(&scene);
}

static void every_column_sorts_and_unknown_goes_last(void)
{
    scene_open(&scene, 12);
    for (size_t i = 0; i < 12; i++)
        for (size_t metric = 0; metric < BEO_METRIC_COUNT; metric++)
            scene.nodes[i].values[metric] = (double)(1 + unit_random(9));
    scene_stop_node(&scene, 3);
    scene_update(&scene);
    ASSERT_TEXT(dashboard->listed[9]->status->name, "n10");
    for (int turn = 2; turn < 2 * BEO_COLUMN_COUNT; turn++) {
        enum beo_column_id column = (enum beo_column_id)(turn / 2);
        beo_keys_sort(dashboard, column);
        if (beo_columns[column].text || column == BEO_COLUMN_CORES)
            continue;
        ASSERT_TEXT(dashboard->listed[11]->status->name, "n4");
        for (size_t i = 0; i < 10; i++) {
            double fall = beo_column_number(column, dashboard->listed[i]->status) -
                          beo_column_number(column, dashboard->listed[i + 1]->status);
            CU_ASSERT(turn % 2 ? fall <= 0 : fall >= 0);
        }
    }
    beo_keys_sort(dashboard, BEO_COLUMN_STATE);
    ASSERT_TEXT(dashboard->listed[0]->status->name, "n4");
    scene_close(&scene);
}

static void filters_take_sets_groups_and_text(void)
{
    static const struct {
        const char *keys;
        size_t count;
    } cases[] = {{"n[3-6]!n4", 3}, {"@gpu", 2},   {"GP", 2},   {"leaf2", 8}, {"N4", 2},
                 {"n*0", 4},       {" down ", 1}, {"n[3-", 0}, {"@none", 0}, {"zzz", 0}};
    scene_open(&scene, 40);
    scene_stop_node(&scene, 20);
    scene_update(&scene);
    for (size_t i = 0; i < BEO_COUNT(cases); i++) {
        scene_type(&scene, "/\x15");
        scene_type(&scene, cases[i].keys);
        scene_type(&scene, "\n");
        CU_ASSERT_EQUAL(dashboard->listed_count, cases[i].count);
    }
    ASSERT_CONTAINS(scene_screen(&scene), "No node matches \"zzz\"");
    CU_ASSERT_EQUAL(scene_type(&scene, "s"), BEO_ERRAND_NOTHING);
    scene_press(&scene, BEO_KEY_ESCAPE);
    CU_ASSERT_EQUAL(dashboard->listed_count, 40);
    scene_close(&scene);
}

static size_t problems_among(size_t count, size_t odd, double usual, double unusual)
{
    scene_open(&scene, count);
    set_cpu(0, count, usual);
    set_cpu(count - odd, count, unusual);
    scene_update(&scene);
    size_t problems = dashboard->problem_count;
    scene_close(&scene);
    return problems;
}

static void outliers_are_few_and_far_from_peers_that_agree(void)
{
    CU_ASSERT_EQUAL(problems_among(18, 1, 99, 40), 1);
    CU_ASSERT_EQUAL(problems_among(18, 2, 99, 40), 2);
    CU_ASSERT_EQUAL(problems_among(18, 1, 99, 0), 1);  /* a rank that hangs */
    CU_ASSERT_EQUAL(problems_among(18, 1, 99, 85), 0); /* not far */
    CU_ASSERT_EQUAL(problems_among(18, 5, 99, 40), 0); /* another job */
    CU_ASSERT_EQUAL(problems_among(18, 4, 99, 0), 0);  /* free nodes */
    CU_ASSERT_EQUAL(problems_among(18, 1, 0, 99), 0);  /* a job on one node */
    CU_ASSERT_EQUAL(problems_among(4, 1, 99, 40), 0);  /* the gpu nodes are not its peers */
    CU_ASSERT_EQUAL(problems_among(4000, 9, 99, 40), 9);

    scene_open(&scene, 18);
    set_cpu(8, 18, 0);
    set_cpu(6, 7, 40);
    scene.nodes[12].values[BEO_TEMPERATURE_CELSIUS] = 85;
    scene_update(&scene);
    scene_type(&scene, "4");
    ASSERT_CONTAINS(scene_screen(&scene), "n7: 40% CPU while its 5 peers run at 99%");
    ASSERT_CONTAINS(scene_screen(&scene), "n13: 85°C while its 9 peers are at 61°C");
    scene_close(&scene);
}

static void a_straggler_is_found_beside_another_job(void)
{
    scene_open(&scene, 18);
    set_cpu(10, 18, 42);
    for (size_t i = 10; i < 18; i++)
        scene.nodes[i].values[BEO_MEM_USED_BYTES] *= 2;
    set_cpu(6, 7, 40);
    scene_update(&scene);
    CU_ASSERT_EQUAL(dashboard->problem_count, 1);
    ASSERT_CONTAINS(scene_screen(&scene), "n7: 40% CPU while its 7 peers run at 99%");
    scene_close(&scene);
}

static void a_passing_dip_is_no_outlier(void)
{
    scene_open(&scene, 18);
    scene_update(&scene);
    set_cpu(6, 7, 40);
    for (size_t second = 1; second <= 3; second++) {
        scene_update(&scene);
        CU_ASSERT_EQUAL(dashboard->problem_count, second == 3);
    }
    scene_close(&scene);
}

static void merged_cells_show_their_worst(void)
{
    scene_open(&scene, 4000);
    scene_stop_node(&scene, 2002);
    set_cpu(3997, 3998, 40);
    scene_update(&scene);
    scene_type(&scene, "2");
    ASSERT_CONTAINS(scene_screen(&scene), "worst of 4 a cell");
    ASSERT_CONTAINS(scene_screen(&scene), "▇X▇");
    ASSERT_CONTAINS(scene_screen(&scene), "▇!");
    scene_type(&scene, "G");
    ASSERT_CONTAINS(scene_screen(&scene), "n[3997-4000], worst n3998");
    scene_type(&scene, " \n");
    ASSERT_TEXT(dashboard->selected, "n3998");
    CU_ASSERT(dashboard->view == BEO_VIEW_NODE && dashboard->marks.count == 4);
    scene_close(&scene);
}

static void without_the_monitor_no_old_figure_remains(void)
{
    scene_open(&scene, 4);
    for (int view = 0; view < BEO_VIEW_COUNT; view++) {
        scene_update(&scene);
        scene_press(&scene, '1' + view);
        scene_add_curves(&scene);
        scene_lose_monitor(&scene);
        const char *screen = scene_screen(&scene);
        ASSERT_CONTAINS(screen, "NO MONITOR");
        ASSERT_CONTAINS(screen, "the monitor is not running");
        const char *old[] = {"99%", "150W", "5.0M", "live", "well", "━"};
        for (size_t i = 0; i < BEO_COUNT(old); i++)
            ASSERT_LACKS(screen, old[i]);
        if (view == BEO_VIEW_TABLE)
            CU_ASSERT(strstr(screen, "n4    unknown") && !strstr(screen, "▄"));
    }
    scene_close(&scene);
}

static void the_past_never_passes_for_the_present(void)
{
    scene_open(&scene, 4);
    scene_update(&scene);
    scene_add_curves(&scene);
    ASSERT_CONTAINS(scene_screen(&scene), "▄");
    scene_type(&scene, "{[");
    ASSERT_CONTAINS(scene_screen(&scene), "loading");
    scene_update(&scene);
    ASSERT_CONTAINS(scene_screen(&scene), "PAST 2027-01-15 06:59:01");
    ASSERT_LACKS(scene_screen(&scene), "▄");
    scene_type(&scene, "tnoon\n");
    ASSERT_CONTAINS(scene_screen(&scene), "is not a time");
    scene_type(&scene, "\x15"
                       "03:12\n");
    CU_ASSERT_EQUAL(dashboard->at, SCENE_NOW - 4 * 3600 - 48 * 60);
    scene_type(&scene, "}}}}}");
    CU_ASSERT_EQUAL(dashboard->at, 0);
    ASSERT_LACKS(scene_screen(&scene), "live");
    scene_close(&scene);
}

static void a_down_node_keeps_its_history_at_every_zoom(void)
{
    scene_open(&scene, 4);
    scene_stop_node(&scene, 1);
    scene_update(&scene);
    scene_type(&scene, "j\n");
    scene_add_curves(&scene);
    ASSERT_CONTAINS(scene_screen(&scene), "down for 5m03s");
    ASSERT_CONTAINS(scene_screen(&scene), "⣿⣿⣿");
    scene_type(&scene, "+++");
    ASSERT_CONTAINS(scene_screen(&scene), "graphs: 1 min");
    scene_type(&scene, "------------");
    ASSERT_CONTAINS(scene_screen(&scene), "graphs: 1 year");
    scene_close(&scene);
}

static void add_detail(const char *node, int cores)
{
    struct beo_part part = {.arrived = true};
    beo_names_add(&part.want.nodes, node);
    for (int i = 0; i < cores; i++)
        beo_detail_add(&part.detail, BEO_DETAIL_CORE, "17", "")->values[0] = 50;
    for (int kind = BEO_DETAIL_INTERFACE; kind < BEO_DETAIL_KIND_COUNT; kind++) {
        struct beo_detail_row *row =
            beo_detail_add(&part.detail, (enum beo_detail_kind)kind, "a\x1b[2J計算", "alice");
        for (int i = 0; i < 3; i++)
            row->values[i] = i ? 99 : 4194303;
    }
    beo_dashboard_take(dashboard, BEO_PART_DETAIL, &part);
    beo_part_free(&part);
}

static void the_node_view_shows_its_own_detail_only(void)
{
    scene_open(&scene, 4);
    scene.height = 60;
    scene_update(&scene);
    scene_type(&scene, "3");
    add_detail("n1", 8);
    const char *parts[] = {"Cores", "17 ━",         "8.0G of  32G", "Interfaces", "InfiniBand",
                           "Disks", "File systems", "Sensors",      "alice",      "4194303"};
    for (size_t i = 0; i < BEO_COUNT(parts); i++)
        ASSERT_CONTAINS(scene_screen(&scene), parts[i]);
    scene_type(&scene, "l");
    ASSERT_TEXT(dashboard->selected, "n2");
    ASSERT_LACKS(scene_screen(&scene), "alice");
    scene_close(&scene);
}

static void marks_follow_nodes_and_lead_to_a_file(void)
{
    scene_open(&scene, 8);
    scene_update(&scene);
    scene_type(&scene, "w");
    ASSERT_CONTAINS(scene_screen(&scene), "Mark nodes first");
    scene_type(&scene, " j I");
    scene_update(&scene);
    ASSERT_CONTAINS(scene_screen(&scene), "*n3");
    ASSERT_CONTAINS(scene_screen(&scene), "2 marked");
    CU_ASSERT_EQUAL(scene_type(&scene, "whosts\n"), BEO_ERRAND_WRITE);
    ASSERT_TEXT(dashboard->typed, "hosts");
    scene_type(&scene, "\x1bU/@gpu\na");
    CU_ASSERT(dashboard->marks.count == 2 && beo_names_has(&dashboard->marks, "n2"));
    scene_close(&scene);
}

static void the_mouse_sorts_selects_and_opens(void)
{
    scene_open(&scene, 8);
    scene_update_with_alert(&scene, "n6", "memory 97% full");
    scene_click(&scene, "LOAD");
    CU_ASSERT_EQUAL(dashboard->sort, BEO_COLUMN_LOAD);
    scene_click(&scene, "n4");
    CU_ASSERT(dashboard->view == BEO_VIEW_TABLE && strcmp(dashboard->selected, "n4") == 0);
    scene_click(&scene, "n4");
    CU_ASSERT_EQUAL(dashboard->view, BEO_VIEW_NODE);
    scene_click(&scene, "2 Map");
    scene_click(&scene, "metric");
    scene_click(&scene, "temperature");
    CU_ASSERT_EQUAL(dashboard->metric, BEO_COLUMN_TEMP);
    scene_click(&scene, "97% full");
    scene_click(&scene, "97% full");
    CU_ASSERT(dashboard->view == BEO_VIEW_NODE && strcmp(dashboard->selected, "n6") == 0);
    scene_close(&scene);
}

static void disturb(void)
{
    static const char keys[] = "1234\t\n\x1b jkhlgGa/.m<>bIFPMU[]{}LZ+-t?wn[@,\x7f\xc3";
    size_t choice = unit_random(30);
    if (choice < 4) {
        scene.width = 1 + (int)unit_random(choice ? 90 : 210);
        scene.height = 1 + (int)unit_random(choice > 1 ? 8 : 62);
    } else if (choice == 4) {
        scene_lose_monitor(&scene);
    } else if (choice < 8) {
        set_cpu(0, unit_random(scene.count), choice == 5 ? NAN : (double)unit_random(101));
        scene_update_with_alert(&scene, "n1", "hot");
        scene_add_curves(&scene);
        add_detail("n1", (int)unit_random(600));
    } else if (choice < 12) {
        struct beo_input input = {BEO_KEY_UP + (int)unit_random(BEO_KEY_F0 - BEO_KEY_UP),
                                  (int)unit_random((size_t)scene.width),
                                  (int)unit_random((size_t)scene.height)};
        input.key = choice < 10 ? BEO_KEY_CLICK : input.key;
        beo_keys_press(dashboard, input, scene.now);
    } else {
        scene_press(&scene, (unsigned char)keys[unit_random(sizeof keys - 1)]);
    }
}

static void any_keys_at_any_size_give_a_plain_ascii_screen(void)
{
    const size_t counts[] = {1, 16, 300};
    for (size_t i = 0; i < BEO_COUNT(counts); i++) {
        scene_open(&scene, counts[i]);
        scene.canvas.unicode = false;
        bool plain = true;
        for (int step = 0; step < 1000; step++) {
            for (const char *at = scene_screen(&scene); *at; at++)
                plain = plain && (*at == '\n' || (*at >= ' ' && *at <= '~'));
            disturb();
        }
        CU_ASSERT(plain);
        scene_close(&scene);
    }
}

const struct unit_test unit_tests[] = {
    UNIT_TEST(the_header_sums_up_the_nodes_that_are_up),
    UNIT_TEST(a_rank_on_each_core_keeps_all_cores_busy),
    UNIT_TEST(columns_drop_by_priority_but_the_sorted_one_stays),
    UNIT_TEST(every_column_sorts_and_unknown_goes_last),
    UNIT_TEST(filters_take_sets_groups_and_text),
    UNIT_TEST(outliers_are_few_and_far_from_peers_that_agree),
    UNIT_TEST(a_straggler_is_found_beside_another_job),
    UNIT_TEST(a_passing_dip_is_no_outlier),
    UNIT_TEST(merged_cells_show_their_worst),
    UNIT_TEST(without_the_monitor_no_old_figure_remains),
    UNIT_TEST(the_past_never_passes_for_the_present),
    UNIT_TEST(a_down_node_keeps_its_history_at_every_zoom),
    UNIT_TEST(the_node_view_shows_its_own_detail_only),
    UNIT_TEST(marks_follow_nodes_and_lead_to_a_file),
    UNIT_TEST(the_mouse_sorts_selects_and_opens),
    UNIT_TEST(any_keys_at_any_size_give_a_plain_ascii_screen),
    {0},
};
