#include "monitor/graph.h"

#include "common/list.h"
#include "common/metrics.h"
#include "monitor/rrdmake.h"

#include <jansson.h>
#include <math.h>

#define RRD_EXPORT_DEPRECATED /* for enum cf_en */
#include <rrd.h>

/* librrd exports this for "cb//" sources (see librrd(3)), but rrd.h leaves it out. */
int rrd_fetch_cb_register(int (*fetch)(const char *, enum cf_en, time_t *, time_t *,
                                       unsigned long *, unsigned long *, char ***, rrd_value_t **));

#define SOURCE_PREFIX "cb//"

/* Okabe and Ito's colours, which stay apart for colour-blind readers. */
static const char *const colours[BEO_GRAPH_MAX_LINES] = {
    "0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "56B4E9", "000000", "999999",
};

static const char look[] =
    "--imgformat|%s|--width|%d|--height|%d|--start|%lld|--end|%lld|--border|0|--grid-dash|1:0|"
    "--color|BACK#FFFFFF|--color|CANVAS#FFFFFF|--color|GRID#F3F3F3|--color|MGRID#DDDDDD|"
    "--color|FONT#333333|--color|AXIS#888888|--color|ARROW#888888|--color|FRAME#FFFFFF|"
    "--font|TITLE:11:DejaVu Sans|--font|AXIS:8:DejaVu Sans|--font|UNIT:9:DejaVu Sans|"
    "--font|LEGEND:9:DejaVu Sans Mono|--disable-rrdtool-tag|--lower-limit|0";

static const struct axis {
    const char *label;
    int base; /* of prefixes such as k and M; 0 for none */
} axes[] = {
    [BEO_UNIT_NUMBER] = {"", 1000},
    [BEO_UNIT_PERCENT] = {"percent", 0},
    [BEO_UNIT_BYTES] = {"bytes", 1024},
    [BEO_UNIT_BYTES_PER_S] = {"bytes per second", 1024},
    [BEO_UNIT_PER_S] = {"per second", 1000},
    [BEO_UNIT_MBIT_PER_S] = {"Mbit/s", 0},
    [BEO_UNIT_CELSIUS] = {"degrees Celsius", 0},
    [BEO_UNIT_WATTS] = {"watts", 1000},
    [BEO_UNIT_SECONDS] = {"seconds", 0},
};

struct graph {
    const char *format;
    const char *title;
    const char *metric;
    int width;
    int height;
    int band;
    json_int_t from;
    json_int_t first_time;
    json_int_t step_s;
    json_t *series;
};

/* librrd's callback takes no context. */
static const struct graph *drawing;

static const json_t *values_of(const struct graph *graph, size_t series)
{
    return json_object_get(json_array_get(graph->series, series), "values");
}

static const char *label_of(const struct graph *graph, size_t series)
{
    const json_t *label = json_object_get(json_array_get(graph->series, series), "label");
    return json_is_string(label) ? json_string_value(label) : "";
}

static int supply(const char *source, enum cf_en function, time_t *start, time_t *end,
                  unsigned long *step, unsigned long *column_count, char ***columns,
                  rrd_value_t **data)
{
    (void)function;
    const json_t *values = values_of(drawing, strtoul(source + strlen(SOURCE_PREFIX), NULL, 10));
    size_t count = json_array_size(values);
    *step = (unsigned long)drawing->step_s;
    *start = (time_t)(drawing->first_time - drawing->step_s);
    *end = *start + (time_t)(count * *step);
    *column_count = 1;
    *columns = beo_alloc(1, sizeof **columns);
    **columns = beo_strdup("value");
    *data = beo_alloc(count + 2, sizeof **data);
    for (size_t i = 0; i < count + 2; i++) {
        const json_t *value = json_array_get(values, i);
        (*data)[i] = json_is_number(value) ? json_number_value(value) : NAN;
    }
    return 0;
}

static double largest_value(const struct graph *graph)
{
    double largest = 0;
    for (size_t series = 0; series < json_array_size(graph->series); series++)
        for (size_t i = 0; i < json_array_size(values_of(graph, series)); i++)
            largest =
                fmax(largest, fabs(json_number_value(json_array_get(values_of(graph, series), i))));
    return largest;
}

/* Returns the format for figures in the legend. */
static const char *add_axis(const struct graph *graph, struct beo_list *args)
{
    int id = beo_metric_find(graph->metric);
    enum beo_unit unit = id < 0 ? BEO_UNIT_NUMBER : beo_metrics[id].unit;
    double largest = largest_value(graph);
    if (*axes[unit].label)
        beo_list_addf(args, "--vertical-label=%s", axes[unit].label);
    if (unit == BEO_UNIT_PERCENT && largest > 25)
        beo_list_split(args, "--upper-limit 100 --rigid", " ");
    /* A load of 0.3 should not read as "300 m". */
    if (axes[unit].base && (largest >= 1000 || (largest > 0 && largest < 0.01))) {
        beo_list_addf(args, "--base=%d", axes[unit].base);
        return "%8.1lf%s";
    }
    beo_list_add(args, "--units-exponent=0");
    return largest < 10 ? "%9.2lf" : "%9.1lf";
}

static void add_figures(struct beo_list *args, size_t series, const char *format)
{
    static const char *const functions[] = {"LAST", "MINIMUM", "AVERAGE", "MAXIMUM"};
    for (size_t i = 0; i < BEO_COUNT(functions); i++) {
        beo_list_addf(args, "VDEF:s%zuf%zu=s%zu,%s", series, i, series, functions[i]);
        beo_list_addf(args, "GPRINT:s%zuf%zu:%s%s", series, i, format,
                      i + 1 == BEO_COUNT(functions) ? "\\l" : "");
    }
}

static bool has_data(const struct graph *graph, size_t series)
{
    for (size_t i = 0; i < json_array_size(values_of(graph, series)); i++)
        if (json_is_number(json_array_get(values_of(graph, series), i)))
            return true;
    return false;
}

/* Labels are names of nodes and metrics, which hold nothing that librrd reads specially. */
static void add_series(const struct graph *graph, struct beo_list *args, const char *format)
{
    size_t count = json_array_size(graph->series);
    int width = 0;
    for (size_t i = 0; i < count; i++) {
        beo_list_addf(args, "DEF:s%zu=" SOURCE_PREFIX "%zu:value:AVERAGE", i, i);
        if ((int)strlen(label_of(graph, i)) > width)
            width = (int)strlen(label_of(graph, i));
    }
    if (graph->band)
        beo_list_split(args, "CDEF:spread=s2,s0,- LINE0:s0 AREA:spread#0072B230::STACK", " ");
    else if (count == 1)
        beo_list_add(args, "AREA:s0#0072B230");
    beo_list_addf(args, "COMMENT:%*s%11s%11s%11s%11s\\l", width + 2, "", "last", "min", "mean",
                  "max");
    for (size_t line = 0; line < count; line++) {
        size_t i = graph->band ? count - 1 - line : line;
        bool edge = graph->band && i != 1;
        beo_list_addf(args, "LINE%s:s%zu#%s:%-*s", edge ? "0.6" : "1.5", i,
                      edge ? "56B4E9" : colours[graph->band ? 0 : i], width, label_of(graph, i));
        if (has_data(graph, i))
            add_figures(args, i, format);
        else
            beo_list_add(args, "COMMENT:  no data\\l");
    }
}

static int render(const struct graph *graph, FILE *image, struct beo_error *err)
{
    struct beo_list args = {0};
    beo_list_split(&args, "graph -", " ");
    /* The last step is shown whole, or a young cluster's year would be blank. */
    json_int_t end =
        graph->first_time + ((json_int_t)json_array_size(values_of(graph, 0)) - 1) * graph->step_s;
    char *settings = beo_format(look, graph->format, graph->width, graph->height,
                                (long long)graph->from, (long long)end);
    beo_list_split(&args, settings, "|");
    free(settings);
    beo_list_addf(&args, "--title=%s", graph->title);
    add_series(graph, &args, add_axis(graph, &args));

    drawing = graph;
    rrd_fetch_cb_register(supply);
    rrd_clear_error();
    rrd_info_t *results = rrd_graph_v((int)args.count, args.items);
    drawing = NULL;
    const rrd_info_t *item = results;
    while (item && strcmp(item->key, "image") != 0)
        item = item->next;
    int result = 0;
    if (!item)
        result = beo_rrd_fail(err, "draw", "the graph");
    else if (fwrite(item->value.u_blo.ptr, item->value.u_blo.size, 1, image) != 1 || fflush(image))
        result = beo_fail_errno(err, "write the graph");
    rrd_info_free(results);
    beo_list_free(&args);
    return result;
}

int beo_graph_draw(FILE *description, FILE *image, struct beo_error *err)
{
    struct graph graph;
    json_error_t problem;
    json_t *json = json_loadf(description, 0, &problem);
    int result;
    if (!json || json_unpack_ex(json, &problem, 0, "{ss ss ss si si sb sI sI sI so}", "format",
                                &graph.format, "title", &graph.title, "metric", &graph.metric,
                                "width", &graph.width, "height", &graph.height, "band", &graph.band,
                                "from", &graph.from, "first_time", &graph.first_time, "step_s",
                                &graph.step_s, "series", &graph.series) < 0)
        result = beo_fail(err, "read the graph's description: %s", problem.text);
    else if (graph.step_s < 1 || json_array_size(graph.series) > BEO_GRAPH_MAX_LINES)
        result = beo_fail(err, "a graph takes a step and at most %d series", BEO_GRAPH_MAX_LINES);
    else
        result = render(&graph, image, err);
    json_decref(json);
    return result;
}
