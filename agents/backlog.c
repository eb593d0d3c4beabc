#include "agents/backlog.h"

#include "common/wire_sample.h"

/* Each piece starts with a whole sample, so it can be read or dropped by itself. */
#define PIECE_SAMPLES 64

struct piece {
    struct piece *next;
    uint64_t first;
    uint64_t first_ms;
    struct beo_buffer bytes;
};

struct beo_backlog {
    struct piece *oldest;
    struct piece *newest;
    uint64_t confirmed;
    struct beo_sample last;
};

struct beo_backlog *beo_backlog_create(void)
{
    return beo_alloc(1, sizeof(struct beo_backlog));
}

static void drop_oldest(struct beo_backlog *backlog)
{
    struct piece *piece = backlog->oldest;
    backlog->oldest = piece->next;
    beo_buffer_free(&piece->bytes);
    free(piece);
}

void beo_backlog_destroy(struct beo_backlog *backlog)
{
    while (backlog && backlog->oldest)
        drop_oldest(backlog);
    free(backlog);
}

static void start_piece(struct beo_backlog *backlog, const struct beo_sample *sample)
{
    struct piece *piece = beo_alloc(1, sizeof *piece);
    *piece = (struct piece){.first = sample->sequence, .first_ms = sample->boot_ms};
    struct piece *full = backlog->newest;
    if (full) {
        /* The roomy buffer moves on, and the full piece keeps a copy of exact size. */
        piece->bytes = full->bytes;
        full->bytes = (struct beo_buffer){0};
        beo_buffer_add(&full->bytes, piece->bytes.data, piece->bytes.length);
        beo_buffer_set_length(&piece->bytes, 0);
        full->next = piece;
    } else {
        backlog->oldest = piece;
    }
    backlog->newest = piece;
    beo_sample_clear(&backlog->last);
    while (backlog->oldest->next &&
           sample->boot_ms - backlog->oldest->next->first_ms > BEO_BACKLOG_SECONDS * 1000ULL)
        drop_oldest(backlog);
}

void beo_backlog_add(struct beo_backlog *backlog, const struct beo_sample *sample)
{
    if (!backlog->newest || sample->sequence - backlog->newest->first == PIECE_SAMPLES)
        start_piece(backlog, sample);
    beo_sample_encode(&backlog->last, sample, &backlog->newest->bytes);
}

void beo_backlog_confirm(struct beo_backlog *backlog, uint64_t sequence)
{
    if (sequence <= backlog->confirmed || sequence > backlog->last.sequence)
        return;
    backlog->confirmed = sequence;
    while (backlog->oldest->next && backlog->oldest->next->first <= sequence)
        drop_oldest(backlog);
}

static uint64_t oldest_sequence(const struct beo_backlog *backlog)
{
    return backlog->confirmed > backlog->oldest->first ? backlog->confirmed
                                                       : backlog->oldest->first;
}

void beo_backlog_describe(const struct beo_backlog *backlog, struct beo_greeting *greeting)
{
    greeting->run_id = backlog->last.raw[BEO_RAW_RUN_ID];
    greeting->oldest = oldest_sequence(backlog);
    greeting->newest = backlog->last.sequence;
    greeting->confirmed = backlog->confirmed;
}

void beo_backlog_visit(const struct beo_backlog *backlog, uint64_t first, uint64_t count,
                       void (*visit)(const struct beo_sample *sample, void *context), void *context)
{
    if (first < oldest_sequence(backlog))
        first = oldest_sequence(backlog);
    for (const struct piece *piece = backlog->oldest; piece && count > 0; piece = piece->next) {
        if (piece->first + PIECE_SAMPLES <= first)
            continue;
        const uint8_t *bytes = (const uint8_t *)piece->bytes.data;
        struct beo_bytes in = {bytes, bytes + piece->bytes.length, false};
        struct beo_sample sample;
        beo_sample_clear(&sample);
        while (in.at < in.end && count > 0) {
            beo_sample_decode(&sample, &in);
            if (sample.sequence < first)
                continue;
            visit(&sample, context);
            count--;
        }
    }
}
