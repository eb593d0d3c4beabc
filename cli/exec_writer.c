/* exec_writer.c - a thread does the writing, since a slow pipe must not stop deadlines and Ctrl-C,
 * and making the descriptor non-blocking would upset the programs that share it. */
#include "cli/exec_parts.h"
#include "common/file.h"
#include "common/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define RESET_COLOURS "\033[m"

size_t beo_exec_whole_characters(const char *bytes, size_t length)
{
    for (size_t back = 1; back <= 3 && back < length; back++) {
        unsigned char byte = (unsigned char)bytes[length - back];
        if (byte >= 0xc0)
            return length - back;
        if (byte < 0x80)
            break;
    }
    return length;
}

/* The length of the colour sequence that text starts with, or 0. */
static size_t colour_length(const char *text)
{
    size_t length = beo_text_starts(text, "\033[") ? 2 + strspn(text + 2, "0123456789;") : 0;
    return length > 0 && text[length] == 'm' ? length + 1 : 0;
}

/* Colours end with their line. A carriage return, which could overwrite a label, is dropped. */
static void make_safe(const char *bytes, size_t length, struct beo_buffer *safe)
{
    struct beo_buffer copy = {0};
    beo_buffer_add(&copy, bytes, length);
    bool coloured = false;
    for (char *at = copy.data, *end = at + length; at < end;) {
        size_t plain = strcspn(at, "\t\n\r\033");
        char special = at[plain];
        size_t colour = colour_length(at + plain);
        at[plain] = '\0';
        beo_buffer_puts(safe, beo_text_clean(at, false));
        at += plain;
        *at = special;
        if (special == '\n' && coloured)
            beo_buffer_puts(safe, RESET_COLOURS);
        coloured = colour > 0 || (coloured && special != '\n');
        if (colour > 0 || special == '\t' || special == '\n')
            beo_buffer_add(safe, at, colour > 0 ? colour : 1);
        else if (special != '\r' && at < end)
            beo_buffer_puts(safe, "?");
        at += colour > 0 ? colour : at < end;
    }
    if (coloured)
        beo_buffer_puts(safe, RESET_COLOURS);
    beo_buffer_free(&copy);
}

void beo_exec_sink_write(struct beo_exec_sink *sink, const char *bytes, size_t length)
{
    struct beo_buffer safe = {0};
    if (sink->terminal) {
        make_safe(bytes, length, &safe);
        bytes = safe.data;
        length = safe.length;
    }
    if (!sink->error && beo_file_write_fd(sink->fd, bytes, length) < 0)
        sink->error = errno;
    beo_buffer_free(&safe);
}

void beo_exec_writer_init(struct beo_exec_writer *writer)
{
    writer->sinks[BEO_SSH_STDOUT] = (struct beo_exec_sink){STDOUT_FILENO, isatty(STDOUT_FILENO), 0};
    writer->sinks[BEO_SSH_STDERR] = (struct beo_exec_sink){STDERR_FILENO, isatty(STDERR_FILENO), 0};
    writer->work.data = writer;
}

void beo_exec_writer_add(struct beo_exec_writer *writer, enum beo_ssh_stream stream,
                         const char *bytes, size_t length)
{
    size_t count = writer->waiting_count;
    if (count == 0 || writer->waiting[count - 1].stream != stream)
        BEO_APPEND(writer->waiting, writer->waiting_count)->stream = stream;
    beo_spool_add(&writer->waiting[writer->waiting_count - 1].bytes, bytes, length, SIZE_MAX, NULL);
    writer->backlog += length;
}

void beo_exec_writer_move(struct beo_exec_writer *writer, enum beo_ssh_stream stream,
                          struct beo_spool *spool)
{
    if (spool->has_file) {
        *BEO_APPEND(writer->waiting, writer->waiting_count) =
            (struct beo_exec_piece){stream, *spool};
        writer->backlog += spool->length;
        *spool = (struct beo_spool){0};
    } else {
        beo_exec_writer_add(writer, stream, spool->memory.data, spool->memory.length);
        beo_spool_free(spool);
    }
}

static void write_piece(struct beo_exec_sink *sink, const struct beo_spool *spool)
{
    if (!spool->has_file) {
        beo_exec_sink_write(sink, spool->memory.data, spool->memory.length);
        return;
    }
    char bytes[BEO_EXEC_CHUNK];
    ssize_t got;
    for (uint64_t at = 0; (got = beo_spool_read(spool, at, bytes, sizeof bytes)) > 0;) {
        size_t length = beo_exec_whole_characters(bytes, (size_t)got);
        beo_exec_sink_write(sink, bytes, length);
        at += length;
    }
    if (got < 0)
        sink->error = errno;
}

static void write_pieces(uv_work_t *work)
{
    struct beo_exec_writer *writer = work->data;
    for (size_t i = 0; i < writer->writing_count; i++)
        write_piece(&writer->sinks[writer->writing[i].stream], &writer->writing[i].bytes);
}

static void on_written(uv_work_t *work, int status)
{
    (void)status;
    struct beo_exec_writer *writer = work->data;
    for (size_t i = 0; i < writer->writing_count; i++)
        beo_spool_free(&writer->writing[i].bytes);
    free(writer->writing);
    writer->writing = NULL;
    writer->writing_count = 0;
    writer->failed_stream_error = writer->sinks[BEO_SSH_STDOUT].error;
    if (writer->sinks[BEO_SSH_STDERR].error == EPIPE)
        writer->failed_stream_error = EPIPE;
}

void beo_exec_writer_push(struct beo_exec_writer *writer, uv_loop_t *loop)
{
    if (writer->writing || !writer->waiting)
        return;
    writer->writing = writer->waiting;
    writer->writing_count = writer->waiting_count;
    writer->waiting = NULL;
    writer->waiting_count = 0;
    writer->backlog = 0;
    uv_queue_work(loop, &writer->work, write_pieces, on_written);
}

bool beo_exec_writer_idle(const struct beo_exec_writer *writer)
{
    return !writer->writing && !writer->waiting;
}
