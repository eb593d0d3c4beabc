#include "monitor/watchman.h"

#include "common/file.h"
#include "monitor/rrdfile.h"

#include <string.h>

#define COMPARE_SECONDS 3
#define LOOK_UPS_PER_SECOND 200

static void compare_peers(const struct beo_roster *roster, const struct beo_snapshot *snapshot)
{
    struct beo_watch **watches = beo_alloc(roster->count + 1, sizeof *watches);
    for (size_t i = 0; i < roster->count; i++)
        watches[i] = &roster->nodes[i]->watch;
    beo_watch_compare_peers(watches, snapshot->nodes, roster->count);
    free(watches);
}

/* For a node that was down before this monitor started, its file tells since when. */
static void look_up_age(const struct beo_daemon *daemon, struct beo_tracked *node,
                        struct beo_moment now)
{
    char *path = beo_rrd_path(daemon->places->state, node->name, false);
    struct beo_rrd rrd;
    if (beo_rrd_open(&rrd, path, NULL) == 0 && rrd.last_update * 1000 < daemon->started.wall_ms) {
        node->seen = true;
        node->seen_ms = now.steady_ms - (now.wall_ms - rrd.last_update * 1000);
    }
    node->age_looked_up = true;
    beo_rrd_close(&rrd);
    free(path);
}

static void announce_change(struct beo_daemon *daemon, const struct beo_evidence *evidence,
                            enum beo_alert_kind kind, struct beo_moment now)
{
    const struct beo_alert_rule *rule = &beo_alert_rules[kind];
    bool raised = evidence->watch->active >> kind & 1;
    char *message = raised ? beo_alert_describe(kind, evidence) : beo_strdup(rule->cleared);
    beo_announce(daemon->announcer,
                 (struct beo_news){rule->kind, raised ? "raised" : "cleared",
                                   evidence->status->name, message, raised ? rule->raised : NULL,
                                   false},
                 now);
    free(message);
}

bool beo_watchman_look(struct beo_daemon *daemon, const struct beo_snapshot *snapshot,
                       struct beo_moment now)
{
    const struct beo_roster *roster = daemon->roster;
    if (snapshot->time % COMPARE_SECONDS == 0)
        compare_peers(roster, snapshot);
    bool any = false;
    int look_ups = 0;
    for (size_t i = 0; i < roster->count; i++) {
        struct beo_tracked *node = roster->nodes[i];
        struct beo_evidence evidence = {&snapshot->nodes[i], &roster->cluster->monitor,
                                        &node->watch};
        if (evidence.status->state == BEO_STATE_DOWN && !node->seen && !node->age_looked_up &&
            look_ups++ < LOOK_UPS_PER_SECOND)
            look_up_age(daemon, node, now);
        unsigned changed =
            beo_watch_step(&node->watch, evidence.status, evidence.settings, snapshot->time);
        any |= changed != 0;
        for (; changed; changed &= changed - 1)
            announce_change(daemon, &evidence, (enum beo_alert_kind)__builtin_ctz(changed), now);
    }
    return any;
}

json_t *beo_watchman_alerts(const struct beo_daemon *daemon, struct beo_moment now)
{
    const struct beo_roster *roster = daemon->roster;
    json_t *alerts = json_array();
    for (size_t i = 0; i < roster->count; i++) {
        const struct beo_tracked *node = roster->nodes[i];
        struct beo_node_status status = node->status;
        status.state = beo_tracked_state(roster, node, now);
        struct beo_evidence evidence = {&status, &roster->cluster->monitor, &node->watch};
        for (unsigned left = beo_watch_shown(&node->watch, status.state); left; left &= left - 1) {
            enum beo_alert_kind kind = (enum beo_alert_kind)__builtin_ctz(left);
            char *message = beo_alert_describe(kind, &evidence);
            json_array_append_new(
                alerts, beo_event_json(&(struct beo_event){node->watch.since[kind],
                                                           (char *)beo_alert_rules[kind].kind,
                                                           "raised", node->name, message}));
            free(message);
        }
    }
    return alerts;
}

void beo_watchman_load(struct beo_daemon *daemon)
{
    char *path = beo_format("%s/alerts.json", daemon->places->state);
    json_t *record = json_load_file(path, 0, NULL);
    for (size_t kind = 0; kind < BEO_ALERT_COUNT; kind++) {
        json_t *open =
            json_object_get(json_object_get(record, "since"), beo_alert_rules[kind].kind);
        const char *id;
        json_t *since;
        json_object_foreach (open, id, since) {
            struct beo_tracked *node = beo_roster_find_id(daemon->roster, id);
            if (!node)
                continue;
            node->watch.active |= 1U << kind;
            node->watch.since[kind] = json_integer_value(since);
        }
    }
    json_decref(record);
    free(path);
}

int beo_watchman_save(const struct beo_daemon *daemon, struct beo_error *err)
{
    json_t *kinds = json_object();
    for (size_t kind = 0; kind < BEO_ALERT_COUNT; kind++) {
        json_t *open = json_object();
        for (size_t i = 0; i < daemon->roster->ids.count; i++) {
            const struct beo_tracked *node = daemon->roster->by_id[i];
            if (node->watch.active >> kind & 1)
                json_object_set_new(open, node->id, json_integer(node->watch.since[kind]));
        }
        json_object_set_new(kinds, beo_alert_rules[kind].kind, open);
    }
    json_t *record = json_pack("{siso}", "version", 1, "since", kinds);
    char *text = json_dumps(record, JSON_COMPACT);
    char *path = beo_format("%s/alerts.json", daemon->places->state);
    int result = beo_file_replace(path, text, strlen(text), 0644, err);
    free(path);
    free(text);
    json_decref(record);
    return result;
}
