#include "tests/unit/tui_scene.h"

#include "monitor/combine.h"

#include <locale.h>
#include <math.h>
#include <string.h>
#include <time.h>

static struct beo_cluster *make_cluster(size_t count)
{
    struct beo_buffer text = {0};
    beo_buffer_printf(&text,
                      "nodes = ({hosts = \"n[1-%d]\"; groups = [\"gpu\"]; switch = \"leaf1\";}",
                      count > 1 ? 2 : 1);
    for (size_t first = 3, last; first <= count; first = last + 1) {
        last = (first + 31) / 32 * 32;
        beo_buffer_printf(&text, ", {hosts = \"n[%zu-%zu]\"; switch = \"leaf%zu\";}", first,
                          last < count ? last : count, last / 32);
    }
    beo_buffer_puts(&text, ");");
    struct beo_cluster *cluster = beo_cluster_parse(text.data, "scene.cfg", &(struct beo_error){0});
    beo_buffer_free(&text);
    CU_ASSERT_PTR_NOT_NULL_FATAL(cluster);
    return cluster;
}

static void deliver(struct scene *scene, enum beo_part_id id, struct beo_part *part)
{
    part->arrived = true;
    beo_dashboard_take(&scene->dashboard, id, part);
    beo_part_free(part);
}

void scene_stop_node(struct scene *scene, size_t position)
{
    scene->nodes[position].state = BEO_STATE_DOWN;
    scene->nodes[position].age_s = 303;
    for (size_t i = 0; i < BEO_METRIC_COUNT; i++)
        scene->nodes[position].values[i] = NAN;
}

void scene_open(struct scene *scene, size_t count)
{
    CU_ASSERT_PTR_NOT_NULL_FATAL(setlocale(LC_CTYPE, "C.UTF-8"));
    setenv("TZ", "UTC", 1);
    tzset();
    *scene = (struct scene){.count = count, .now = SCENE_NOW, .width = 80, .height = 24};
    scene->canvas.unicode = true;
    scene->nodes = beo_alloc(count, sizeof *scene->nodes);
    beo_dashboard_init(&scene->dashboard);
    struct beo_cluster *cluster = make_cluster(count);
    for (size_t i = 0; i < count; i++) {
        struct beo_node_status *node = &scene->nodes[i];
        scene_stop_node(scene, i);
        node->name = cluster->nodes[i].name;
        node->state = BEO_STATE_UP;
        node->age_s = 0;
        node->cores = node->threads = 8;
        node->values[BEO_CPU_PERCENT] = 99;
        node->values[BEO_LOAD1] = 7.9;
        node->values[BEO_MEM_TOTAL_BYTES] = 32.0 * (1 << 30);
        node->values[BEO_MEM_USED_BYTES] = 8.0 * (1 << 30);
        node->values[BEO_NET_RX_BYTES_PER_S] = node->values[BEO_NET_TX_BYTES_PER_S] = 5 << 20;
        node->values[BEO_TEMPERATURE_CELSIUS] = 61;
        node->values[BEO_POWER_WATTS] = 150;
    }
    deliver(scene, BEO_PART_CLUSTER, &(struct beo_part){.cluster = cluster});
}

void scene_close(struct scene *scene)
{
    beo_dashboard_free(&scene->dashboard);
    beo_canvas_free(&scene->canvas);
    free(scene->nodes);
    free(scene->text);
}

void scene_update_with_alert(struct scene *scene, const char *node, const char *message)
{
    struct beo_part part = {.want.at = scene->dashboard.at};
    struct beo_snapshot *snapshot = &part.snapshot;
    beo_buffer_add(&snapshot->storage, scene->nodes, scene->count * sizeof *scene->nodes);
    snapshot->nodes = (struct beo_node_status *)snapshot->storage.data;
    snapshot->node_count = scene->count;
    snapshot->time = part.want.at ? part.want.at : ++scene->now;
    snapshot->interval_s = 1;
    beo_snapshot_add_up(snapshot);
    if (node)
        *BEO_APPEND(part.events.items, part.events.count) =
            (struct beo_event){SCENE_NOW, beo_strdup("memory"), beo_strdup("raised"),
                               beo_strdup(node), beo_strdup(message)};
    deliver(scene, BEO_PART_NODES, &part);
}

void scene_update(struct scene *scene)
{
    scene_update_with_alert(scene, NULL, NULL);
}

void scene_add_curves(struct scene *scene)
{
    enum {
        POINTS = 120
    };
    scene_screen(scene);
    for (enum beo_part_id id = BEO_PART_TOTALS; id <= BEO_PART_HISTORY; id++) {
        struct beo_part part = {.curves = {SCENE_NOW - 1, 1, POINTS, {0}}};
        bool wanted = beo_dashboard_want(&scene->dashboard, id, 0, &part.want);
        size_t count = (part.want.nodes.count + 1) * POINTS;
        for (size_t metric = 0; wanted && metric < BEO_METRIC_COUNT; metric++) {
            if (!(part.want.metrics & BEO_METRIC_BIT(metric)))
                continue;
            part.curves.values[metric] = beo_alloc(count, sizeof(double));
            for (size_t i = 0; i < count; i++)
                part.curves.values[metric][i] = (double)(i % POINTS) * 100 / POINTS;
        }
        deliver(scene, id, &part);
    }
}

void scene_lose_monitor(struct scene *scene)
{
    deliver(scene, BEO_PART_NODES,
            &(struct beo_part){.failed = true, .err.text = "the monitor is not running"});
}

static void draw(struct scene *scene)
{
    beo_canvas_reset(&scene->canvas, scene->width, scene->height);
    beo_draw(&scene->dashboard, &scene->canvas);
}

const char *scene_screen(struct scene *scene)
{
    draw(scene);
    free(scene->text);
    return scene->text = beo_canvas_text(&scene->canvas);
}

const char *scene_line(struct scene *scene, const char *holding)
{
    char *found = strstr(scene_screen(scene), holding);
    if (!found)
        return "";
    *strchr(found, '\n') = '\0';
    char *before = strrchr(scene->text, '\n');
    return before ? before + 1 : scene->text;
}

enum beo_errand scene_press(struct scene *scene, int key)
{
    draw(scene);
    return beo_keys_press(&scene->dashboard, (struct beo_input){.key = key}, scene->now);
}

enum beo_errand scene_type(struct scene *scene, const char *keys)
{
    enum beo_errand errand = BEO_ERRAND_NOTHING;
    while (*keys)
        errand = scene_press(scene, (unsigned char)*keys++);
    return errand;
}

void scene_click(struct scene *scene, const char *text)
{
    draw(scene);
    for (int y = 0; y < scene->height; y++)
        for (int x = 0; x + (int)strlen(text) <= scene->width; x++) {
            int same = 0;
            while (text[same] && beo_canvas_row(&scene->canvas, y)[x + same].glyph == text[same])
                same++;
            if (!text[same]) {
                beo_keys_press(&scene->dashboard, (struct beo_input){BEO_KEY_CLICK, x, y},
                               scene->now);
                return;
            }
        }
    CU_FAIL("the text to click on is not on the screen");
}
