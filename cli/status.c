#include "cli/series.h"
#include "cli/table.h"
#include "common/units.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define SETTLE_SECONDS 6
#define SETTLE_POLL_US 100000

struct report {
    struct beo_names chosen;
    struct beo_snapshot snapshot;
    struct beo_node_status *nodes; /* beside chosen */
    struct beo_events alerts;
    json_t *own;
    struct beo_names metrics;                    /* for JSON; all if empty */
    struct beo_names not_up[BEO_STATE_DOWN + 1]; /* by state */
};

/* Returns whether any is unknown. */
static bool pick_nodes(struct report *report)
{
    for (size_t i = 0; i < report->chosen.count; i++) {
        report->nodes[i] = (struct beo_node_status){.name = report->chosen.items[i], .age_s = NAN};
        for (size_t id = 0; id < BEO_METRIC_COUNT; id++)
            report->nodes[i].values[id] = NAN;
    }
    size_t known = 0;
    for (size_t i = 0; i < report->snapshot.node_count; i++) {
        const struct beo_node_status *node = &report->snapshot.nodes[i];
        size_t at = beo_names_find(&report->chosen, node->name);
        if (at == BEO_NOT_FOUND)
            continue;
        report->nodes[at] = *node;
        known += node->state != BEO_STATE_UNKNOWN;
    }
    return known < report->chosen.count;
}

/* Just after the monitor starts, a moment's wait tells up from down. */
static int gather(struct beo_client *client, struct report *report, bool json,
                  struct beo_error *err)
{
    double deadline = beo_monotonic_seconds() + SETTLE_SECONDS;
    for (;; usleep(SETTLE_POLL_US)) {
        if (beo_client_snapshot(client, &report->snapshot, err) < 0)
            return -1;
        if (!pick_nodes(report) || !report->snapshot.settling || beo_monotonic_seconds() > deadline)
            break;
    }
    for (size_t i = 0; i < report->chosen.count; i++)
        if (report->nodes[i].state != BEO_STATE_UP)
            beo_names_add(&report->not_up[report->nodes[i].state], report->nodes[i].name);
    if (json && !(report->own = beo_client_own_metrics(client, NULL, err)))
        return -1;
    return beo_client_alerts(client, &report->alerts, err);
}

/* For each chosen node, its alerts as JSON, or NULL. The caller releases them and the array. */
static json_t **alerts_by_node(const struct report *report)
{
    json_t **lists = beo_alloc(report->chosen.count, sizeof *lists);
    for (size_t i = 0; i < report->alerts.count; i++) {
        const struct beo_event *alert = &report->alerts.items[i];
        size_t at = beo_names_find(&report->chosen, alert->nodes);
        if (at == BEO_NOT_FOUND)
            continue;
        if (!lists[at])
            lists[at] = json_array();
        json_array_append_new(lists[at],
                              json_pack("{ss ss sI}", "kind", alert->kind, "message",
                                        alert->message, "since", (json_int_t)alert->time));
    }
    return lists;
}

static json_t *count_json(int count)
{
    return count ? json_integer(count) : json_null();
}

static bool is_wanted(const struct report *report, const char *metric)
{
    return !report->metrics.count || beo_names_has(&report->metrics, metric);
}

static void add_node_json(const struct report *report, const struct beo_node_status *node,
                          json_t *alerts, struct beo_buffer *out)
{
    json_t *json = json_pack(
        "{ss ss so so so so so so}", "name", node->name, "state", beo_state_name(node->state),
        "age_s", beo_json_value(node->age_s, false), "sockets", count_json(node->sockets), "cores",
        count_json(node->cores), "threads", count_json(node->threads), "numa_nodes",
        count_json(node->numa_nodes), "alerts", alerts ? alerts : json_array());
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(report->own, node->name), name, value)
        if (is_wanted(report, name) && !json_object_get(json, name))
            json_object_set(json, name, value);
    beo_buffer_puts(out, "\n  {");
    beo_json_add_members(out, json);
    for (size_t id = 0; id < BEO_METRIC_COUNT; id++)
        if (is_wanted(report, beo_metrics[id].name))
            beo_json_add_metric(out, beo_metrics[id].name, node->values[id], false);
    beo_buffer_puts(out, "}");
}

static void print_json(const struct report *report)
{
    const struct beo_snapshot *snapshot = &report->snapshot;
    struct beo_buffer out = {0};
    beo_buffer_puts(&out, "{");
    beo_json_add_members(&out, json_pack("{sI si ss?}", "time", (json_int_t)snapshot->time,
                                         "interval_s", snapshot->interval_s, "trouble",
                                         *snapshot->trouble ? snapshot->trouble : NULL));
    beo_buffer_puts(&out, ", \"nodes\": [");
    json_t **alerts = alerts_by_node(report);
    for (size_t i = 0; i < report->chosen.count; i++) {
        beo_buffer_puts(&out, i ? "," : "");
        add_node_json(report, &report->nodes[i], alerts[i], &out);
        fwrite(out.data, 1, out.length, stdout);
        beo_buffer_set_length(&out, 0);
    }
    puts("\n]}");
    free(alerts);
    beo_buffer_free(&out);
}

static void add_note(struct beo_list *cells, const struct beo_node_status *node, json_t *alerts)
{
    struct beo_buffer note = {0};
    if (node->state == BEO_STATE_UNKNOWN)
        beo_buffer_puts(&note, "not bootstrapped");
    else if (node->state == BEO_STATE_DOWN && isnan(node->age_s))
        beo_buffer_puts(&note, "has never reported");
    else if (node->state == BEO_STATE_DOWN)
        beo_buffer_printf(&note, "last seen %s ago", beo_show_duration(node->age_s).text);
    for (size_t i = 0; node->state == BEO_STATE_UP && i < json_array_size(alerts); i++)
        beo_buffer_printf(&note, "%s%s", i ? "; " : "",
                          json_string_value(json_object_get(json_array_get(alerts, i), "message")));
    beo_list_add_owned(cells, beo_buffer_take(&note));
    json_decref(alerts);
}

static void add_row(struct beo_list *cells, const struct beo_node_status *node)
{
    const double *values = node->values;
    beo_list_add(cells, node->name);
    beo_list_add(cells, beo_state_name(node->state));
    beo_list_addf(cells, node->cores ? "%d" : "-", node->cores);
    beo_list_addf(cells, isnan(values[BEO_CPU_PERCENT]) ? "-" : "%.0f%%", values[BEO_CPU_PERCENT]);
    beo_list_addf(cells, isnan(values[BEO_LOAD1]) ? "-" : "%.2f", values[BEO_LOAD1]);
    static const enum beo_metric_id sizes[] = {BEO_MEM_USED_BYTES, BEO_MEM_TOTAL_BYTES,
                                               BEO_NET_RX_BYTES_PER_S, BEO_NET_TX_BYTES_PER_S};
    for (size_t i = 0; i < BEO_COUNT(sizes); i++)
        beo_list_add(cells, beo_show_bytes(values[sizes[i]]).text);
    beo_list_add(cells, beo_show_duration(values[BEO_UPTIME_S]).text);
}

static void print_table(const struct report *report)
{
    struct beo_table table = {.align = "llrrrrrrrrl"};
    beo_list_split(&table.cells, "NODE STATE CORES CPU LOAD USED MEMORY RX/S TX/S UPTIME", " ");
    beo_list_add(&table.cells, "");
    json_t **alerts = alerts_by_node(report);
    for (size_t i = 0; i < report->chosen.count; i++) {
        add_row(&table.cells, &report->nodes[i]);
        add_note(&table.cells, &report->nodes[i], alerts[i]);
    }
    free(alerts);
    beo_table_print(&table);
}

static int conclude(const struct report *report)
{
    int status = BEO_EXIT_OK;
    fflush(stdout);
    if (*report->snapshot.trouble)
        beo_cli_say(status, "%s", report->snapshot.trouble);
    for (size_t state = 0; state < BEO_COUNT(report->not_up); state++) {
        const struct beo_names *names = &report->not_up[state];
        if (!names->count)
            continue;
        char *folded = beo_nodeset_fold(names->items, names->count);
        status = beo_cli_say(BEO_EXIT_FAILED, "%zu of %zu %s: %s%s", names->count,
                             report->chosen.count, beo_state_name((enum beo_state)state), folded,
                             state == BEO_STATE_UNKNOWN ? "; run `beo bootstrap`" : "");
        free(folded);
    }
    return status;
}

/* Any name may be a node's own metric, so none is refused. */
static void choose_metrics(const struct beo_cli *cli, struct beo_names *metrics)
{
    struct beo_list given = {0}, names = {0};
    beo_cli_values(cli, "metric", &given);
    for (size_t i = 0; i < given.count; i++)
        beo_list_split(&names, given.items[i], ", ");
    for (size_t i = 0; i < names.count; i++) {
        int id = beo_metric_find(names.items[i]);
        beo_names_add(metrics, id < 0 ? names.items[i] : beo_metrics[id].name);
    }
    beo_list_free(&names);
    beo_list_free(&given);
}

static int run(struct beo_cli *cli)
{
    if (beo_cli_flag(cli, "metric") && !cli->json)
        return beo_cli_usage(cli, "--metric goes with --json");
    if (cli->arg_count)
        return beo_cli_usage(cli, "choose nodes with -w %s", cli->args[0]);
    struct report report = {0};
    struct beo_error err;
    struct beo_client *client = beo_client_create(&cli->places);
    int status;
    choose_metrics(cli, &report.metrics);
    if (beo_cli_choose(cli, BEO_CHOOSE_MEMBERS, &report.chosen, &err) < 0) {
        status = beo_cli_fail(BEO_EXIT_USAGE, &err);
    } else {
        report.nodes = beo_alloc(report.chosen.count, sizeof *report.nodes);
        if (gather(client, &report, cli->json, &err) < 0) {
            status = beo_cli_fail(BEO_EXIT_FAILED, &err);
        } else {
            (cli->json ? print_json : print_table)(&report);
            status = conclude(&report);
        }
    }
    for (size_t state = 0; state < BEO_COUNT(report.not_up); state++)
        beo_names_free(&report.not_up[state]);
    json_decref(report.own);
    beo_names_free(&report.metrics);
    beo_events_free(&report.alerts);
    free(report.nodes);
    beo_snapshot_free(&report.snapshot);
    beo_names_free(&report.chosen);
    beo_client_destroy(client);
    return status;
}

static const struct beo_option options[] = {
    {"metric", 0, "NAME", "with --json, only this metric; repeat it or use commas"},
    {0},
};

const struct beo_command beo_command_status = {
    .name = "status",
    .usage = "[-w SET]",
    .summary = "Show each node's state and load; exit 1 if one is not up",
    .example = "beo status\nbeo status -g gpu --json",
    .options = options,
    .run = run,
};
