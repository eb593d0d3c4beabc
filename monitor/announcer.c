#include "monitor/announcer.h"

#include "common/file.h"
#include "common/nodeset.h"
#include "monitor/client.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The nodes of a failed rack go down within a few seconds of each other. */
#define QUIET_MS 2000
#define LONGEST_WAIT_MS 10000
#define LOG_ROTATE_BYTES (8 << 20)
#define MAX_UNWRITTEN_BYTES (1 << 20)

struct group {
    int64_t time;
    char *kind;
    char *state;
    char *message;
    bool quiet;
    struct beo_names nodes;
};

struct beo_announcer {
    char *cluster;
    char *path;
    struct beo_notifier *notifier;
    struct group *groups;
    size_t group_count;
    int64_t first_ms;
    int64_t last_ms;
    struct beo_buffer unwritten; /* while the disk is full */
};

struct beo_announcer *beo_announcer_create(const struct beo_places *places,
                                           struct beo_notifier *notifier)
{
    struct beo_announcer *announcer = beo_alloc(1, sizeof *announcer);
    announcer->cluster = beo_strdup(places->cluster);
    announcer->path = beo_format("%s/events.log", places->state);
    announcer->notifier = notifier;
    return announcer;
}

static void write_log(struct beo_announcer *announcer)
{
    struct beo_buffer *lines = &announcer->unwritten;
    int fd = open(announcer->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    struct stat before;
    if (fd < 0)
        return;
    if (fstat(fd, &before) == 0) {
        if (beo_file_write_fd(fd, lines->data, lines->length) == 0)
            beo_buffer_free(lines);
        else if (ftruncate(fd, before.st_size) < 0) /* leave no half line */
            perror(announcer->path);
        if (before.st_size > LOG_ROTATE_BYTES) {
            char *older = beo_format("%s.1", announcer->path);
            rename(announcer->path, older);
            free(older);
        }
    }
    close(fd);
}

static void publish(struct beo_announcer *announcer, const struct group *group)
{
    char *nodes = group->nodes.count ? beo_nodeset_fold(group->nodes.items, group->nodes.count)
                                     : beo_strdup("");
    json_t *event = beo_event_json(
        &(struct beo_event){group->time, group->kind, group->state, nodes, group->message});
    char *line = json_dumps(event, JSON_COMPACT);
    if (announcer->unwritten.length < MAX_UNWRITTEN_BYTES)
        beo_buffer_printf(&announcer->unwritten, "%s\n", line);
    if (announcer->notifier && !group->quiet) {
        const char *message = json_string_value(json_object_get(event, "message"));
        json_object_set_new(event, "cluster", json_string(announcer->cluster));
        json_object_set_new(event, "node_count", json_integer((json_int_t)group->nodes.count));
        json_object_set_new(event, "text",
                            json_sprintf("beo %s: %s: %s", announcer->cluster,
                                         *nodes ? nodes : "monitor", message));
        beo_notifier_send(announcer->notifier, event);
    }
    json_decref(event);
    free(line);
    free(nodes);
}

static void publish_all(struct beo_announcer *announcer)
{
    for (size_t i = 0; i < announcer->group_count; i++) {
        struct group *group = &announcer->groups[i];
        publish(announcer, group);
        beo_names_free(&group->nodes);
        free(group->kind);
        free(group->state);
        free(group->message);
    }
    free(announcer->groups);
    announcer->groups = NULL;
    announcer->group_count = 0;
    if (announcer->unwritten.length)
        write_log(announcer);
}

void beo_announcer_destroy(struct beo_announcer *announcer)
{
    if (!announcer)
        return;
    publish_all(announcer);
    beo_buffer_free(&announcer->unwritten);
    free(announcer->cluster);
    free(announcer->path);
    free(announcer);
}

/* The waiting group that news can join, or NULL. */
static struct group *group_for(struct beo_announcer *announcer, const struct beo_news *news)
{
    struct group *found = NULL;
    for (size_t i = 0; news->node && i < announcer->group_count; i++) {
        struct group *group = &announcer->groups[i];
        if (!group->nodes.count || strcmp(group->kind, news->kind) != 0)
            continue;
        if (strcmp(group->state, news->state) == 0) {
            found = group;
        } else if (beo_names_has(&group->nodes, news->node)) {
            publish_all(announcer); /* or the end of an episode could precede its start */
            return NULL;
        }
    }
    return found;
}

void beo_announce(struct beo_announcer *announcer, struct beo_news news, struct beo_moment now)
{
    struct group *group = group_for(announcer, &news);
    if (!announcer->group_count)
        announcer->first_ms = now.steady_ms;
    announcer->last_ms = now.steady_ms;
    if (!group) {
        group = BEO_APPEND(announcer->groups, announcer->group_count);
        *group = (struct group){now.wall_ms / 1000,
                                beo_strdup(news.kind),
                                beo_strdup(news.state),
                                beo_strdup(news.message),
                                news.quiet,
                                {0}};
    } else if (news.general && strcmp(group->message, news.message) != 0) {
        beo_replace(&group->message, news.general);
    }
    if (news.node)
        beo_names_add(&group->nodes, news.node);
}

bool beo_announcer_tick(struct beo_announcer *announcer, struct beo_moment now)
{
    if (now.steady_ms - announcer->last_ms >= QUIET_MS - 500 ||
        now.steady_ms - announcer->first_ms >= LONGEST_WAIT_MS)
        publish_all(announcer);
    return !announcer->group_count;
}
