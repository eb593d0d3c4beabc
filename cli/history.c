#include "cli/remote.h"
#include "cli/series.h"
#include "cli/table.h"
#include "monitor/combine.h"
#include "monitor/rows.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_POINTS 100000

struct printer {
    const struct beo_history_query *query;
    bool json;
    bool *exact; /* for each metric */
    size_t printed;
};

/* The last point's step may not be over yet. */
static int64_t time_of(const struct printer *printer, const struct beo_history *one, size_t point)
{
    int64_t time = one->first_time + (int64_t)point * one->step_s;
    return time < printer->query->to ? time : printer->query->to;
}

static void print_csv(const struct printer *printer, const char *node,
                      const struct beo_history *one)
{
    if (!printer->printed) {
        fputs("time,node", stdout);
        for (size_t metric = 0; metric < one->metric_count; metric++)
            printf(",%s", printer->query->metrics[metric]);
        putchar('\n');
    }
    size_t longest = strlen(node) + (one->metric_count + 2) * BEO_NUMBER_MAX_TEXT;
    char *text = beo_resize(NULL, one->point_count, longest);
    char *out = text;
    for (size_t point = 0; point < one->point_count; point++) {
        out = beo_number_put(out, (double)time_of(printer, one, point), false);
        *out++ = ',';
        out = stpcpy(out, node);
        for (size_t metric = 0; metric < one->metric_count; metric++) {
            *out++ = ',';
            out = beo_number_put(out, beo_history_series(one, 0, metric)[point],
                                 printer->exact[metric]);
        }
        *out++ = '\n';
    }
    fwrite(text, 1, (size_t)(out - text), stdout);
    free(text);
}

static void print_json(const struct printer *printer, const char *node,
                       const struct beo_history *one)
{
    struct beo_buffer out = {0};
    if (!printer->printed)
        beo_buffer_printf(&out, "{\"step_s\": %lld, \"nodes\": [", (long long)one->step_s);
    beo_buffer_puts(&out, printer->printed ? ",\n  {" : "\n  {");
    beo_json_add_members(&out, json_pack("{ss}", "name", node));
    beo_buffer_puts(&out, ", \"points\": [");
    for (size_t point = 0; point < one->point_count; point++) {
        beo_buffer_printf(&out, "%s\n    {\"time\": %lld", point ? "," : "",
                          (long long)time_of(printer, one, point));
        for (size_t metric = 0; metric < one->metric_count; metric++)
            beo_json_add_metric(&out, printer->query->metrics[metric],
                                beo_history_series(one, 0, metric)[point], printer->exact[metric]);
        beo_buffer_puts(&out, "}");
    }
    beo_buffer_puts(&out, "]}");
    fwrite(out.data, 1, out.length, stdout);
    beo_buffer_free(&out);
}

static bool print_node(void *context, const char *node, const struct beo_history *one)
{
    struct printer *printer = context;
    (printer->json ? print_json : print_csv)(printer, node, one);
    printer->printed++;
    return !ferror(stdout);
}

static int print_history(const struct beo_cli *cli, struct beo_series_request *request,
                         struct beo_error *err)
{
    struct beo_history_query *query = &request->query;
    struct printer printer = {query, cli->json, beo_alloc(query->metric_count, sizeof(bool)), 0};
    for (size_t i = 0; i < query->metric_count; i++)
        printer.exact[i] = beo_metric_find(query->metrics[i]) < 0;
    query->on_node = query->combine ? NULL : print_node;
    query->context = &printer;
    if (!query->combine && isatty(STDOUT_FILENO))
        query->on_progress = NULL; /* the rows show it */
    if (query->combine && !query->points)
        query->points = MOST_POINTS; /* which lets a total of many nodes use a coarser archive */
    struct beo_history history;
    int result = beo_client_history(request->client, query, &history, err);
    if (result == 0 && query->combine)
        print_node(&printer, "total", &history);
    if (result == 0 && cli->json)
        puts("\n]}");
    beo_history_free(&history);
    free(printer.exact);
    return result;
}

static void print_metrics(const struct beo_cli *cli, const struct beo_names *metrics)
{
    static const char *const combines[] = {[BEO_COMBINE_SUM] = "sum",
                                           [BEO_COMBINE_MEAN] = "mean",
                                           [BEO_COMBINE_MAX] = "highest",
                                           [BEO_COMBINE_MIN] = "lowest"};
    struct beo_table table = {.align = "lll"};
    json_t *list = json_array();
    beo_list_split(&table.cells, "METRIC TOTAL MEANING", " ");
    for (size_t i = 0; i < metrics->count; i++) {
        const char *name = metrics->items[i];
        int id = beo_metric_find(name);
        const char *total = combines[beo_combine_for(name)];
        const char *meaning = id < 0 ? "Added by a node" : beo_metrics[id].help;
        beo_list_add(&table.cells, name);
        beo_list_add(&table.cells, total);
        beo_list_add(&table.cells, meaning);
        json_array_append_new(
            list, json_pack("{ssssss}", "name", name, "total", total, "meaning", meaning));
    }
    if (cli->json)
        beo_cli_print_json(json_pack("{sO}", "metrics", list));
    else
        beo_table_print(&table);
    beo_list_free(&table.cells);
    json_decref(list);
}

static int run(struct beo_cli *cli)
{
    struct beo_series_request request;
    struct beo_error err;
    bool listing = beo_cli_flag(cli, "list");
    int64_t points = 0;
    int status = BEO_EXIT_OK;
    if (beo_cli_load_cluster(cli, true, &err) < 0)
        return beo_cli_fail(BEO_EXIT_USAGE, &err);
    if (cli->remote)
        return beo_cli_pass_on(cli);
    if (beo_series_request(cli, listing, &request, &err) < 0 ||
        beo_cli_integer(cli, "points", 1, MOST_POINTS, &points, &err) < 0) {
        status = beo_cli_fail(BEO_EXIT_USAGE, &err);
    } else if (listing) {
        print_metrics(cli, &request.metrics);
    } else {
        request.query.points = (size_t)points;
        if (print_history(cli, &request, &err) < 0)
            status = beo_cli_fail(BEO_EXIT_FAILED, &err);
    }
    beo_series_request_free(&request);
    return status;
}

static const struct beo_option options[] = {
    BEO_SERIES_OPTIONS,
    {"points", 0, "N", "average down to about N points; by default as fine as is stored"},
    {"list", 0, NULL, "list the metrics"},
    {0},
};

const struct beo_command beo_command_history = {
    .name = "history",
    .usage = "[--metric NAME] [--since WHEN] [--until WHEN] [--total]",
    .summary = "Print past values of metrics as CSV or JSON",
    .example = "beo history -w n3 --metric load1,mem_used_bytes --since 10m\n"
               "beo history -g gpu --metric power_watts --since 30d --total",
    .options = options,
    .run = run,
};
