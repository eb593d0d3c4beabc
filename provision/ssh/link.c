#include "provision/ssh/link.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct beo_link *link = poll->data;
    if (status < 0)
        link->events = 0; /* libuv has stopped the handle, and a read will find the cause */
    if (status < 0 || (events & UV_READABLE))
        link->readable = true;
    link->connecting = false;
    link->wake(link->context);
}

struct beo_link *beo_link_create(uv_loop_t *loop, int fd, void (*wake)(void *), void *context)
{
    struct beo_link *link = beo_alloc(1, sizeof *link);
    *link = (struct beo_link){.fd = fd, .wake = wake, .context = context};
    uv_poll_init(loop, &link->poll, fd);
    uv_unref((uv_handle_t *)&link->poll);
    link->poll.data = link;
    return link;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void beo_link_destroy(struct beo_link *link)
{
    if (!link)
        return;
    uv_close((uv_handle_t *)&link->poll, on_closed);
    close(link->fd);
    beo_buffer_free(&link->out);
}

size_t beo_link_read(struct beo_link *link, void *bytes, size_t length)
{
    if (link->readable && !link->ended) {
        ssize_t got = recv(link->fd, bytes, length, 0);
        link->readable = got == (ssize_t)length;
        if (got > 0) {
            link->received += (uint64_t)got;
            link->owes_ack = true;
            return (size_t)got;
        }
        if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
            link->ended = true;
            link->error = got < 0 ? errno : link->error;
        }
    }
    link->reader_waits = true;
    return 0;
}

void beo_link_flush(struct beo_link *link)
{
    if (link->out.length == 0)
        return;
    ssize_t sent = send(link->fd, link->out.data, link->out.length, MSG_NOSIGNAL);
    if (sent >= 0) {
        link->owes_ack = false;
        beo_buffer_consume(&link->out, (size_t)sent);
    } else if (errno != EAGAIN && errno != EINTR) {
        /* What has arrived can still be read; the reader meets the end after it. */
        link->error = link->error ? link->error : errno;
        beo_buffer_free(&link->out);
    }
}

void beo_link_wait(struct beo_link *link)
{
    beo_link_flush(link);
    /* Until it runs a command sshd uses Nagle's algorithm, and would wait 40 ms for this. */
    if (link->owes_ack)
        setsockopt(link->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    link->owes_ack = false;
    int events = (link->reader_waits && !link->ended ? UV_READABLE : 0) |
                 (link->out.length > 0 || link->connecting ? UV_WRITABLE : 0);
    link->reader_waits = false;
    if (events != link->events)
        uv_poll_start(&link->poll, events, on_ready);
    link->events = events;
}
