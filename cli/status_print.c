#include "cli/status.h"

#include "cli/series.h"
#include "cli/table.h"
#include "common/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* For each chosen node, its alerts as JSON, or NULL. The caller releases them and the array. */
static json_t **alerts_by_node(const struct beo_status *report)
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

static bool is_monitored(const struct beo_status *report)
{
    return strcmp(report->source, "monitor") == 0;
}

static bool is_wanted(const struct beo_status *report, const char *metric)
{
    return !report->metrics.count || beo_names_has(&report->metrics, metric);
}

/* For a dashboard, which has no other source when the cluster is remote. */
static void add_place(const struct beo_cluster *cluster, const char *name, json_t *json)
{
    const struct beo_node *node = beo_cluster_node(cluster, name);
    json_t *groups = json_array();
    for (size_t i = 0; i < cluster->group_names.count; i++)
        if (beo_names_has(&cluster->groups[i], name))
            json_array_append_new(groups, json_string(cluster->group_names.items[i]));
    json_object_update_new(
        json, json_pack("{ss? so}", "switch", node ? node->switch_name : NULL, "groups", groups));
}

static void add_node_json(const struct beo_status *report, const struct beo_node_status *node,
                          json_t *alerts, struct beo_buffer *out)
{
    json_t *json = json_pack(
        "{ss ss so so so so so so}", "name", node->name, "state", beo_state_name(node->state),
        "age_s", beo_json_value(node->age_s, false), "sockets", count_json(node->sockets), "cores",
        count_json(node->cores), "threads", count_json(node->threads), "numa_nodes",
        count_json(node->numa_nodes), "alerts", alerts ? alerts : json_array());
    if (report->follow)
        add_place(report->cli->cluster, node->name, json);
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(report->own, node->name), name, value)
        if ((is_wanted(report, name) || json_is_string(value)) && !json_object_get(json, name))
            json_object_set(json, name, value);
    beo_buffer_puts(out, report->follow ? "{" : "\n  {");
    beo_json_add_members(out, json);
    for (size_t id = 0; id < BEO_METRIC_COUNT; id++)
        if (is_wanted(report, beo_metrics[id].name))
            beo_json_add_metric(out, beo_metrics[id].name, node->values[id], false);
    beo_buffer_puts(out, "}");
}

static void print_json(const struct beo_status *report)
{
    const struct beo_snapshot *snapshot = &report->snapshot;
    struct beo_buffer out = {0};
    beo_buffer_puts(&out, "{");
    beo_json_add_members(&out,
                         json_pack("{ss sI si ss?}", "source", report->source, "time",
                                   (json_int_t)snapshot->time, "interval_s", snapshot->interval_s,
                                   "trouble", *snapshot->trouble ? snapshot->trouble : NULL));
    beo_buffer_puts(&out, ", \"nodes\": [");
    json_t **alerts = alerts_by_node(report);
    for (size_t i = 0; i < report->chosen.count; i++) {
        beo_buffer_puts(&out, i ? "," : "");
        add_node_json(report, &report->nodes[i], alerts[i], &out);
        fwrite(out.data, 1, out.length, stdout);
        beo_buffer_set_length(&out, 0);
    }
    puts(report->follow ? "]}" : "\n]}");
    free(alerts);
    beo_buffer_free(&out);
}

static void add_note(const struct beo_status *report, struct beo_list *cells,
                     const struct beo_node_status *node, json_t *alerts)
{
    struct beo_buffer note = {0};
    const char *given =
        json_string_value(json_object_get(json_object_get(report->own, node->name), "note"));
    if (given)
        beo_buffer_puts(&note, given);
    else if (node->state == BEO_STATE_UNKNOWN)
        beo_buffer_puts(&note, is_monitored(report) ? "not bootstrapped" : "");
    else if (node->state == BEO_STATE_DOWN && isnan(node->age_s))
        beo_buffer_puts(&note, "has never reported");
    else if (node->state == BEO_STATE_DOWN)
        beo_buffer_printf(&note, "last seen %s ago", beo_show_duration(node->age_s).text);
    for (size_t i = 0; !given && node->state == BEO_STATE_UP && i < json_array_size(alerts); i++)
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

static void print_table(const struct beo_status *report)
{
    struct beo_table table = {.align = "llrrrrrrrrl"};
    beo_list_split(&table.cells, "NODE STATE CORES CPU LOAD USED MEMORY RX/S TX/S UPTIME", " ");
    beo_list_add(&table.cells, "");
    json_t **alerts = alerts_by_node(report);
    for (size_t i = 0; i < report->chosen.count; i++) {
        add_row(&table.cells, &report->nodes[i]);
        add_note(report, &table.cells, &report->nodes[i], alerts[i]);
    }
    free(alerts);
    beo_table_print(&table);
}

void beo_status_print(const struct beo_status *report)
{
    (report->cli->json ? print_json : print_table)(report);
}

int beo_status_conclude(const struct beo_status *report)
{
    struct beo_list by_state[BEO_STATE_DOWN + 1] = {{0}};
    int status = BEO_EXIT_OK;
    if (!is_monitored(report) && !report->cli->json)
        beo_cli_say(status, "no monitor runs there, so this is %s",
                    strcmp(report->source, "slurm") == 0 ? "Slurm's view" : "its head alone");
    if (*report->snapshot.trouble)
        beo_cli_say(status, "%s", report->snapshot.trouble);
    for (size_t i = 0; i < report->chosen.count; i++)
        if (report->nodes[i].state != BEO_STATE_UP)
            beo_list_add(&by_state[report->nodes[i].state], report->nodes[i].name);
    for (size_t state = 0; state < BEO_COUNT(by_state); state++) {
        struct beo_list *names = &by_state[state];
        if (!names->count)
            continue;
        char *folded = beo_nodeset_fold(names->items, names->count);
        bool is_new = state == BEO_STATE_UNKNOWN && !report->cli->remote;
        status = beo_cli_say(BEO_EXIT_FAILED, "%zu of %zu %s: %s%s", names->count,
                             report->chosen.count, beo_state_name((enum beo_state)state), folded,
                             is_new ? "; run `beo bootstrap`" : "");
        free(folded);
        beo_list_free(names);
    }
    return status;
}
