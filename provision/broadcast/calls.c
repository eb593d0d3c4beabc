#include "provision/broadcast/calls.h"

/* Every Linux takes 128 KB of arguments, their pointers and the environment. */
#define LINE_BYTES 60000

struct beo_call {
    struct beo_buffer text;
    size_t line_start;
};

struct beo_buffer *beo_calls_add(struct beo_calls *calls, const char *command)
{
    size_t index = beo_names_add(&calls->commands, command);
    if (index == calls->count)
        beo_buffer_puts(&BEO_APPEND(calls->calls, calls->count)->text, command);
    struct beo_call *call = &calls->calls[index];
    if (call->text.length - call->line_start > LINE_BYTES) {
        call->line_start = call->text.length;
        beo_buffer_printf(&call->text, "; %s", command);
    }
    beo_buffer_puts(&call->text, " ");
    return &call->text;
}

void beo_calls_flush(struct beo_calls *calls, struct beo_buffer *out)
{
    for (size_t i = 0; i < calls->count; i++) {
        beo_buffer_printf(out, "%s; ", calls->calls[i].text.data);
        beo_buffer_free(&calls->calls[i].text);
    }
    free(calls->calls);
    beo_names_free(&calls->commands);
    *calls = (struct beo_calls){0};
}
