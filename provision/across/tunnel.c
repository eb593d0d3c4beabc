#include "provision/across/tunnel.h"

#include "common/template.h"

#include <string.h>

#define LONG_QUEUE (512U << 10)

struct parcel {
    uv_write_t request;
    char bytes[];
};

static void on_room_needed(uv_handle_t *socket, size_t suggested, uv_buf_t *room)
{
    struct beo_tunnel *tunnel = socket->data;
    (void)suggested;
    *room = uv_buf_init(tunnel->room, sizeof tunnel->room);
}

static void on_read(uv_stream_t *socket, ssize_t length, const uv_buf_t *room)
{
    struct beo_tunnel *tunnel = socket->data;
    if (length < 0)
        beo_ssh_end_input(&tunnel->command);
    else if (length && beo_ssh_write(&tunnel->command, room->base, (size_t)length) > LONG_QUEUE)
        uv_read_stop(socket);
}

static void on_writable(struct beo_ssh_command *command)
{
    struct beo_tunnel *tunnel = command->context;
    if (!tunnel->greeted) {
        char ticket[BEO_TICKET_SIZE];
        beo_ticket_text(tunnel->ticket, ticket);
        beo_ssh_write(command, ticket, strlen(ticket));
        beo_ssh_write(command, "\n", 1);
        tunnel->greeted = true;
    }
    uv_read_start((uv_stream_t *)&tunnel->socket, on_room_needed, on_read);
}

static void on_written(uv_write_t *request, int status)
{
    struct beo_tunnel *tunnel = request->handle->data;
    (void)status; /* the hub has gone, and knows why */
    if (tunnel->socket.write_queue_size < LONG_QUEUE / 2)
        beo_ssh_pause(&tunnel->command, false);
    free(request);
}

static void pass_on(struct beo_tunnel *tunnel, const char *bytes, size_t length)
{
    struct parcel *parcel = beo_resize(NULL, 1, sizeof *parcel + length);
    uv_buf_t copy = {memcpy(parcel->bytes, bytes, length), length};
    if (uv_write(&parcel->request, (uv_stream_t *)&tunnel->socket, &copy, 1, on_written) < 0)
        free(parcel);
    else if (tunnel->socket.write_queue_size > LONG_QUEUE)
        beo_ssh_pause(&tunnel->command, true);
}

static void on_output(struct beo_ssh_command *command, enum beo_ssh_stream stream,
                      const char *bytes, size_t length)
{
    struct beo_tunnel *tunnel = command->context;
    if (stream != BEO_SSH_STDOUT)
        return;
    if (!tunnel->open) {
        const char *end = memchr(bytes, '\n', length);
        size_t taken = end ? (size_t)(end - bytes) : length;
        beo_buffer_add(&tunnel->line, bytes, taken);
        tunnel->open = end && beo_door_parse(tunnel->line.data, &tunnel->ticket->door) == 0;
        if (!tunnel->open && (end || tunnel->line.length > BEO_TICKET_SIZE))
            beo_ssh_cancel(command);
        if (!tunnel->open)
            return;
        bytes += taken + 1;
        length -= taken + 1;
    }
    if (length)
        pass_on(tunnel, bytes, length);
}

static void on_done(struct beo_ssh_command *command)
{
    struct beo_tunnel *tunnel = command->context;
    uv_shutdown(&tunnel->shutdown, (uv_stream_t *)&tunnel->socket, NULL);
}

void beo_tunnel_start(struct beo_tunnel *tunnel, struct beo_ssh_session *session,
                      const struct beo_list *args, struct beo_ticket *ticket, int fd)
{
    tunnel->ticket = ticket;
    uv_pipe_init(beo_ssh_loop(beo_ssh_of(session)), &tunnel->socket, 0);
    uv_pipe_open(&tunnel->socket, fd);
    tunnel->socket.data = tunnel;
    tunnel->command = (struct beo_ssh_command){.script = beo_template("run/gateway.sh"),
                                               .args = (const char *const *)args->items,
                                               .on_writable = on_writable,
                                               .on_output = on_output,
                                               .on_done = on_done,
                                               .context = tunnel};
    beo_ssh_start(session, &tunnel->command);
}

static void on_closed(uv_handle_t *socket)
{
    ((struct beo_tunnel *)socket->data)->closed = true;
}

void beo_tunnel_close(struct beo_tunnel *tunnel)
{
    if (!tunnel->ticket)
        return;
    uv_loop_t *loop = tunnel->socket.loop;
    beo_ssh_cancel(&tunnel->command);
    while (tunnel->command.run)
        uv_run(loop, UV_RUN_ONCE);
    uv_close((uv_handle_t *)&tunnel->socket, on_closed);
    while (!tunnel->closed)
        uv_run(loop, UV_RUN_NOWAIT);
    beo_ssh_command_free(&tunnel->command);
    beo_buffer_free(&tunnel->line);
}
