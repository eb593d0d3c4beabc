/* clusters.c - which clusters there are, and a live stream of their status. */
#include "web/api.h"

#include "common/cluster.h"
#include "common/text.h"
#include "common/units.h"

#include <glob.h>
#include <pthread.h>
#include <string.h>

#define DEFAULT_EVERY_S 2
#define FIRST_RETRY_S 2
#define LONGEST_RETRY_S 60
#define BYTES_PER_S 400e3

/* Finding places looks up the account, which is not safe in two threads at once. */
static pthread_mutex_t places_lock = PTHREAD_MUTEX_INITIALIZER;

static void find_places(const struct beo_web_settings *settings, const char *cluster,
                        struct beo_places *places)
{
    const char *config = strcmp(cluster, settings->cluster) == 0 ? settings->config : NULL;
    pthread_mutex_lock(&places_lock);
    beo_places_find(places, cluster, config, NULL);
    pthread_mutex_unlock(&places_lock);
}

char *beo_web_own_state(const struct beo_web_settings *settings, const char *cluster)
{
    struct beo_places places;
    find_places(settings, cluster, &places);
    char *state = beo_strdup(places.own_state);
    beo_places_free(&places);
    return state;
}

void beo_web_cluster_names(const struct beo_web_settings *settings, struct beo_names *names)
{
    if (settings->config)
        beo_names_add(names, settings->cluster);
    struct beo_places places;
    find_places(settings, "x", &places);
    memcpy(strrchr(places.config, '/'), "/*", 2);
    glob_t found = {0};
    glob(places.config, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        *strrchr(found.gl_pathv[i], '.') = '\0';
        beo_names_add(names, strrchr(found.gl_pathv[i], '/') + 1);
    }
    globfree(&found);
    beo_places_free(&places);
}

/* A cluster whose file is bad is listed too: its status says what is wrong. */
void beo_web_list_clusters(struct beo_web_request *request)
{
    struct beo_names names = {0};
    json_t *clusters = json_array();
    beo_web_cluster_names(request->settings, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct beo_places places;
        struct beo_error err;
        find_places(request->settings, names.items[i], &places);
        struct beo_cluster *cluster = beo_cluster_load(&places, &err);
        const char *head = cluster ? cluster->head.host : NULL;
        json_array_append_new(clusters, json_pack("{ss so? so}", "name", names.items[i], "head",
                                                  head ? beo_web_string(head) : NULL, "file",
                                                  beo_web_string(places.config)));
        beo_cluster_destroy(cluster);
        beo_places_free(&places);
    }
    beo_web_reply_json(
        request, MHD_HTTP_OK,
        json_pack("{ss so}", "default", request->settings->cluster, "clusters", clusters));
    beo_names_free(&names);
}

/* ---- The stream: each cluster has a beo of its own, so none waits for another ---- */

struct watch {
    double every_s;
    double due;
    uint64_t retry_s;
    char cluster[];
};

static void start_watch(struct beo_web_call *call);

static void on_retry(uv_timer_t *timer)
{
    start_watch(timer->data);
}

static void on_watch_end(struct beo_process *process)
{
    struct beo_web_call *call = process->context;
    struct watch *watch = call->context;
    char *failure = beo_web_call_failure(call, BEO_WEB_TOLERANT);
    if (!failure) {
        for (char *at = call->answer.data; (at = strchr(at, '\n'));)
            *at = ' ';
        beo_buffer_printf(&call->task->pending, "{\"cluster\": \"%s\", \"status\": %s}\n",
                          watch->cluster, call->answer.data);
        uv_timer_start(&call->timer, on_retry, 2000, 0);
        return;
    }
    json_t *report =
        json_pack("{ss so}", "cluster", watch->cluster, "error", beo_web_string(failure));
    char *line = json_dumps(report, 0);
    beo_buffer_printf(&call->task->pending, "%s\n", line);
    /* A head that refuses the login must not see an attempt every few seconds. */
    uv_timer_start(&call->timer, on_retry, watch->retry_s * 1000, 0);
    watch->retry_s = 2 * watch->retry_s < LONGEST_RETRY_S ? 2 * watch->retry_s : LONGEST_RETRY_S;
    free(line);
    json_decref(report);
    free(failure);
}

static void start_watch(struct beo_web_call *call)
{
    call->process.on_exit = on_watch_end;
    beo_web_call_collect(call);
}

static int choose_clusters(struct beo_web_request *request, struct beo_names *chosen)
{
    const char *given = beo_web_parameter(request, "cluster");
    struct beo_list wanted = {0};
    struct beo_names known = {0};
    beo_list_split(&wanted, given ? given : "", ", ");
    beo_web_cluster_names(request->settings, given ? &known : chosen);
    for (size_t i = 0; i < wanted.count; i++)
        if (beo_names_has(&known, wanted.items[i]))
            beo_names_add(chosen, wanted.items[i]);
        else
            beo_web_fail(request, MHD_HTTP_NOT_FOUND, "there is no cluster \"%s\"",
                         wanted.items[i]);
    beo_names_free(&known);
    beo_list_free(&wanted);
    return request->response ? -1 : 0;
}

void beo_web_watch_clusters(struct beo_web_request *request)
{
    const char *every = beo_web_parameter(request, "every");
    double every_s = 0;
    struct beo_error err;
    if (every && beo_parse_duration(every, &every_s, &err) < 0) {
        beo_web_fail(request, MHD_HTTP_BAD_REQUEST, "every: %s", err.text);
        return;
    }
    struct beo_names names = {0};
    struct beo_web_task *task =
        choose_clusters(request, &names) < 0 ? NULL : beo_web_task_create(request);
    for (size_t i = 0; task && i < names.count; i++) {
        size_t size = strlen(names.items[i]) + 1;
        struct watch *watch = beo_alloc(1, sizeof *watch + size);
        *watch = (struct watch){.every_s = every_s, .retry_s = FIRST_RETRY_S};
        memcpy(watch->cluster, names.items[i], size);
        struct beo_web_call *call =
            beo_web_call_beo(task, request->settings, watch->cluster, NULL, "status --json");
        call->context = watch;
        beo_web_pass_parameters(request, "cluster every", call);
        start_watch(call);
    }
    if (task)
        beo_web_task_stream(task, request, "application/x-ndjson");
    beo_names_free(&names);
}
