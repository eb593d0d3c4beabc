/* exec_parts.h - what the files behind beo_exec_run() share. */
#ifndef BEO_CLI_EXEC_PARTS_H
#define BEO_CLI_EXEC_PARTS_H

#include "cli/exec.h"
#include "common/spool.h"

#define BEO_EXEC_CHUNK (48u << 10) /* a multiple of 3, for base64 */

struct beo_exec_node {
    struct beo_ssh_command command;
    const char *name;
    struct beo_spool kept[2]; /* of each stream: an unfinished line, or all for the report */
    size_t same_as;           /* when gathering, the first node to give this result */
    uint64_t input_offset;
    bool wants_input;
    bool done;
};

/* ---- exec_writer.c: ordered output that never blocks the loop ---- */

/* Standard output or error. On a terminal only text and colours get through. */
struct beo_exec_sink {
    int fd;
    bool terminal;
    int error; /* of the first write that failed */
};

struct beo_exec_piece {
    enum beo_ssh_stream stream;
    struct beo_spool bytes;
};

/* Starts zeroed. */
struct beo_exec_writer {
    struct beo_exec_sink sinks[2];
    struct beo_exec_piece *waiting, *writing;
    size_t waiting_count, writing_count;
    uint64_t backlog; /* bytes waiting */
    uv_work_t work;
    int failed_stream_error; /* a sink's error, once the loop may look at it */
};

void beo_exec_writer_init(struct beo_exec_writer *writer);
void beo_exec_writer_add(struct beo_exec_writer *writer, enum beo_ssh_stream stream,
                         const char *bytes, size_t length);
/* Takes the content, and leaves spool empty. */
void beo_exec_writer_move(struct beo_exec_writer *writer, enum beo_ssh_stream stream,
                          struct beo_spool *spool);
/* Hands what waits to a thread, unless that is still busy. */
void beo_exec_writer_push(struct beo_exec_writer *writer, uv_loop_t *loop);
bool beo_exec_writer_idle(const struct beo_exec_writer *writer);
/* Blocks. */
void beo_exec_sink_write(struct beo_exec_sink *sink, const char *bytes, size_t length);

/* How many of the bytes to take so that no UTF-8 character is split. */
size_t beo_exec_whole_characters(const char *bytes, size_t length);

/* ---- exec_input.c ---- */

/* Calls back from the loop when a read of standard input will not block. */
struct beo_exec_stdin;
struct beo_exec_stdin *beo_exec_stdin_create(uv_loop_t *loop, void (*on_ready)(void *context),
                                             void *context);
void beo_exec_stdin_watch(struct beo_exec_stdin *watcher, bool wanted);
void beo_exec_stdin_destroy(struct beo_exec_stdin *watcher);

/* Standard input, sent whole to every node. all_at_once tells that no node waits for another. */
struct beo_exec_input;
struct beo_exec_input *beo_exec_input_create(uv_loop_t *loop, struct beo_exec_node *nodes,
                                             size_t count, bool all_at_once);
/* Call it when the node wants input, and when it is done. */
void beo_exec_input_serve(struct beo_exec_input *input, struct beo_exec_node *node);
/* NULL while all is well. These two accept NULL. */
const struct beo_error *beo_exec_input_failure(const struct beo_exec_input *input);
void beo_exec_input_destroy(struct beo_exec_input *input);

/* ---- exec_report.c: what is printed at the end. These block. ---- */

/* Equal for nodes that ended alike and printed the same. The caller frees it. */
char *beo_exec_result_key(const struct beo_exec_node *node);
void beo_exec_report_text(struct beo_exec_sink *sink, const struct beo_exec_style *style,
                          const struct beo_exec_node *nodes, size_t count);
void beo_exec_report_json(struct beo_exec_sink *sink, const struct beo_exec_node *nodes,
                          size_t count);

#endif
