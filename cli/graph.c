#include "monitor/graph.h"

#include "cli/series.h"
#include "common/file.h"
#include "common/process.h"
#include "monitor/combine.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_WIDTH 900
#define DEFAULT_HEIGHT 280
#define LONGEST_NODE_TITLE 40
#define DRAW_SECONDS 120

struct picture {
    char *path; /* NULL for standard output */
    const char *format;
    int64_t width;
    int64_t height;
};

/* Too many nodes for a line each are drawn as their lowest, mean and highest. */
static const struct {
    const char *label;
    enum beo_combine how;
} band_lines[] = {
    {"lowest node", BEO_COMBINE_MIN},
    {"mean of nodes", BEO_COMBINE_MEAN},
    {"highest node", BEO_COMBINE_MAX},
};

struct band {
    struct beo_total *totals; /* for each line and point */
};

static bool widen_band(void *context, const char *node, const struct beo_history *one)
{
    (void)node;
    struct band *band = context;
    if (!band->totals)
        band->totals = beo_alloc(BEO_COUNT(band_lines) * one->point_count, sizeof *band->totals);
    for (size_t line = 0; line < BEO_COUNT(band_lines); line++)
        for (size_t i = 0; i < one->point_count; i++)
            beo_total_add(&band->totals[line * one->point_count + i], band_lines[line].how,
                          one->values[i]);
    return true;
}

/* Returns the list for the new line's values. */
static json_t *add_line(json_t *series, const char *label)
{
    json_t *values = json_array();
    json_array_append_new(series, json_pack("{ssso}", "label", label, "values", values));
    return values;
}

static json_t *band_series(const struct band *band, size_t points)
{
    json_t *series = json_array();
    for (size_t line = 0; line < BEO_COUNT(band_lines); line++) {
        json_t *values = add_line(series, band_lines[line].label);
        for (size_t i = 0; i < points; i++) {
            double value = beo_total_value(&band->totals[line * points + i], band_lines[line].how);
            json_array_append_new(values, beo_json_value(value, true));
        }
    }
    return series;
}

static json_t *line_series(const struct beo_history_query *query, const struct beo_history *history)
{
    json_t *series = json_array();
    for (size_t node = 0; node < history->node_count; node++) {
        for (size_t metric = 0; metric < history->metric_count; metric++) {
            const char *label = query->metric_count > 1 ? query->metrics[metric]
                                : query->combine        ? "total"
                                                        : query->nodes[node];
            json_t *values = add_line(series, label);
            for (size_t i = 0; i < history->point_count; i++)
                json_array_append_new(
                    values, beo_json_value(beo_history_series(history, node, metric)[i], true));
        }
    }
    return series;
}

static json_t *title_of(const struct beo_series_request *request)
{
    const struct beo_history_query *query = &request->query;
    char *nodes = beo_nodeset_fold(request->nodes.items, request->nodes.count);
    if (strlen(nodes) > LONGEST_NODE_TITLE && request->nodes.count > 1) {
        free(nodes);
        nodes = beo_format("%zu nodes", request->nodes.count);
    }
    char times[2][32];
    for (int i = 0; i < 2; i++) {
        time_t time = (time_t)(i ? query->to : query->from);
        struct tm date;
        strftime(times[i], sizeof times[i], i ? "%F %R %Z" : "%F %R", localtime_r(&time, &date));
    }
    size_t day = strlen("2027-01-02 ");
    json_t *title =
        json_sprintf("%s%s%s%s, %s to %s", query->metric_count == 1 ? query->metrics[0] : "",
                     query->metric_count == 1 ? " of " : "", nodes,
                     query->combine && query->node_count > 1 ? " together" : "", times[0],
                     times[1] + (strncmp(times[0], times[1], day) == 0 ? day : 0));
    free(nodes);
    return title;
}

static json_t *describe(struct beo_series_request *request, const struct picture *picture,
                        struct beo_error *err)
{
    struct beo_history_query *query = &request->query;
    struct band band = {0};
    query->points = (size_t)picture->width;
    query->combine |= query->metric_count > 1;
    if (!query->combine && query->node_count > BEO_GRAPH_MAX_LINES) {
        query->on_node = widen_band;
        query->context = &band;
    }
    struct beo_history history;
    json_t *description = NULL;
    if (beo_client_history(request->client, query, &history, err) == 0)
        description = json_pack(
            "{ss so ss sI sI sb sI sI sI so}", "format", picture->format, "title",
            title_of(request), "metric", query->metrics[0], "width", (json_int_t)picture->width,
            "height", (json_int_t)picture->height, "band", band.totals != NULL, "from",
            (json_int_t)query->from, "first_time", (json_int_t)history.first_time, "step_s",
            (json_int_t)history.step_s, "series",
            band.totals ? band_series(&band, history.point_count) : line_series(query, &history));
    query->context = NULL;
    beo_history_free(&history);
    free(band.totals);
    return description;
}

static int save(const struct picture *picture, const struct beo_buffer *image,
                struct beo_error *err)
{
    if (!picture->path)
        return beo_file_write_fd(STDOUT_FILENO, image->data, image->length) < 0
                   ? beo_fail_errno(err, "write the graph")
                   : 0;
    FILE *file = fopen(picture->path, "we");
    bool written = file && fwrite(image->data, image->length, 1, file) == 1;
    if ((file && fclose(file) != 0) || !written)
        return beo_fail_errno(err, "write %s", picture->path);
    return beo_cli_say(0, "wrote %s", picture->path);
}

static int draw(struct beo_series_request *request, const struct picture *picture,
                struct beo_error *err)
{
    json_t *description = describe(request, picture, err);
    if (!description)
        return -1;
    char *text = json_dumps(description, JSON_COMPACT);
    char *program = beo_program_path("beo-monitor");
    const char *argv[] = {program, "graph", NULL};
    struct beo_process process = {
        .argv = argv, .input = text, .input_length = strlen(text), .deadline_s = DRAW_SECONDS};
    int result = beo_process_run(&process, err) < 0 ? -1 : save(picture, &process.out, err);
    beo_process_free(&process);
    free(program);
    free(text);
    json_decref(description);
    return result;
}

static int choose_picture(const struct beo_cli *cli, const char *metric, struct picture *picture,
                          struct beo_error *err)
{
    const char *path = beo_cli_value(cli, "output");
    const char *format = beo_cli_value(cli, "format");
    const char *ending = path ? strrchr(path, '.') : NULL;
    if (!format && ending && !strchr(ending, '/'))
        format = ending + 1;
    bool svg = format && strcasecmp(format, "svg") == 0;
    if (format && !svg && strcasecmp(format, "png") != 0)
        return beo_fail(err, "a graph is png or svg, not '%s'", format);
    picture->format = svg ? "SVG" : "PNG";
    if (path && strcmp(path, "-") != 0)
        picture->path = beo_strdup(path);
    else if (isatty(STDOUT_FILENO) && !path)
        picture->path = beo_format("%s.%s", metric, svg ? "svg" : "png");
    if (beo_cli_integer(cli, "width", 200, 4000, &picture->width, err) < 0)
        return -1;
    return beo_cli_integer(cli, "height", 50, 4000, &picture->height, err);
}

static int check_metrics(const struct beo_names *metrics, struct beo_error *err)
{
    if (metrics->count > BEO_GRAPH_MAX_LINES)
        return beo_fail(err, "a graph takes at most %d metrics", BEO_GRAPH_MAX_LINES);
    int first = beo_metric_find(metrics->items[0]);
    for (size_t i = 1; i < metrics->count; i++) {
        int id = beo_metric_find(metrics->items[i]);
        if (id >= 0 && first >= 0 && beo_metrics[id].unit != beo_metrics[first].unit)
            return beo_fail(err, "%s and %s have different units; draw a graph for each",
                            metrics->items[0], metrics->items[i]);
    }
    return 0;
}

static int run(struct beo_cli *cli)
{
    if (cli->json)
        return beo_cli_usage(cli, "a graph is a picture; `beo history --json` has its values");
    struct beo_series_request request;
    struct picture picture = {.width = DEFAULT_WIDTH, .height = DEFAULT_HEIGHT};
    struct beo_error err;
    int status = BEO_EXIT_OK;
    if (beo_series_request(cli, false, &request, &err) < 0 ||
        check_metrics(&request.metrics, &err) < 0 ||
        choose_picture(cli, request.metrics.items[0], &picture, &err) < 0)
        status = beo_cli_fail(BEO_EXIT_USAGE, &err);
    else if (draw(&request, &picture, &err) < 0)
        status = beo_cli_fail(BEO_EXIT_FAILED, &err);
    beo_series_request_free(&request);
    free(picture.path);
    return status;
}

static const struct beo_option options[] = {
    BEO_SERIES_OPTIONS,
    {"output", 'o', "FILE", "by default standard output, or METRIC.png if that is a terminal"},
    {"format", 0, "png|svg", "by default as FILE ends, or png"},
    {"width", 0, "PIXELS", "of the plot; 900 by default"},
    {"height", 0, "PIXELS", "280 by default"},
    {0},
};

const struct beo_command beo_command_graph = {
    .name = "graph",
    .usage = "[--metric NAME] [--since WHEN] [--until WHEN] [--total] [-o FILE]",
    .summary = "Draw past values of a metric as PNG or SVG",
    .example = "beo graph --since 1d -o cpu.png\n"
               "beo graph -w n3 --metric net_rx_bytes_per_s,net_tx_bytes_per_s -o n3.svg",
    .options = options,
    .run = run,
};
