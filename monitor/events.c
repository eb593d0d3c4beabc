/* Events, and reading their log, which holds a JSON object a line. */
#include "common/file.h"
#include "common/text.h"
#include "monitor/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define TAIL_BYTES_PER_EVENT 1024
#define LARGEST_LOG ((size_t)64 << 20)

void beo_events_add(struct beo_events *events, const json_t *entry)
{
    json_int_t time;
    const char *kind, *state, *nodes, *message;
    if (json_unpack((json_t *)entry, "{sIssssssss}", "time", &time, "kind", &kind, "state", &state,
                    "nodes", &nodes, "message", &message) < 0)
        return;
    *BEO_APPEND(events->items, events->count) = (struct beo_event){
        time, beo_strdup(kind), beo_strdup(state), beo_strdup(nodes), beo_strdup(message)};
}

static int read_tail(const char *state, const char *name, size_t length, struct beo_buffer *text,
                     struct beo_error *err)
{
    char *path = beo_format("%s/%s", state, name);
    int result = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        lseek(fd, -(off_t)length, SEEK_END); /* a shorter file is read from its start */
    if (fd < 0 ? errno != ENOENT : beo_file_read_fd(fd, LARGEST_LOG, text) < 0)
        result = beo_fail_errno(err, "read %s", path);
    if (fd >= 0)
        close(fd);
    free(path);
    return result;
}

int beo_client_events(struct beo_client *client, size_t most, struct beo_events *events,
                      struct beo_error *err)
{
    *events = (struct beo_events){0};
    size_t length = most < 32768 ? (most + 32) * TAIL_BYTES_PER_EVENT : LARGEST_LOG / 2;
    struct beo_buffer text = {0};
    int result = read_tail(client->places.state, "events.log.1", length, &text, err);
    if (result == 0)
        result = read_tail(client->places.state, "events.log", length, &text, err);

    struct beo_list lines = {0};
    beo_list_split(&lines, beo_buffer_text(&text), "\n");
    for (size_t i = lines.count > most ? lines.count - most : 0; i < lines.count; i++) {
        json_t *entry = json_loads(lines.items[i], 0, NULL);
        beo_events_add(events, entry);
        json_decref(entry);
    }
    beo_list_free(&lines);
    beo_buffer_free(&text);
    return result;
}

void beo_events_free(struct beo_events *events)
{
    for (size_t i = 0; i < events->count; i++) {
        free(events->items[i].kind);
        free(events->items[i].state);
        free(events->items[i].nodes);
        free(events->items[i].message);
    }
    free(events->items);
    *events = (struct beo_events){0};
}

json_t *beo_event_json(const struct beo_event *event)
{
    char *message = beo_text_clean(beo_strdup(event->message), false);
    json_t *json =
        json_pack("{sI ss ss ss ss}", "time", (json_int_t)event->time, "kind", event->kind, "state",
                  event->state, "nodes", event->nodes, "message", message);
    free(message);
    return json;
}
