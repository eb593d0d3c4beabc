#include "tui/canvas.h"

#include "common/buffer.h"
#include "common/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Every character beyond ASCII that the views use, and what stands in for it. */
static const struct {
    const char *glyph;
    char ascii;
} stand_ins[] = {
    {"━", '|'}, {"─", '-'}, {"·", '.'}, {"▁", '_'}, {"▂", ','}, {"▃", ':'}, {"▄", '-'},
    {"▅", '='}, {"▆", '+'}, {"▇", '#'}, {"█", '#'}, {"╸", ':'}, {"│", '|'}, {"┌", '+'},
    {"┐", '+'}, {"└", '+'}, {"┘", '+'}, {"…", '~'}, {"↓", 'v'}, {"↑", '^'}, {"←", '<'},
    {"→", '>'}, {"▼", 'v'}, {"▲", '^'}, {"●", '*'}, {"✓", '+'}, {"°", ' '},
};

struct character {
    wchar_t glyph;
    int width;
    size_t bytes;
};

static struct character read_character(const struct beo_canvas *canvas, const char *text)
{
    unsigned char first = (unsigned char)*text;
    if (first < 0x20 || first == 0x7f)
        return (struct character){first == '\t' || first == '\n' ? L' ' : L'?', 1, 1};
    if (first < 0x80)
        return (struct character){first, 1, 1};
    if (!canvas->unicode) {
        for (size_t i = 0; i < BEO_COUNT(stand_ins); i++)
            if (beo_text_starts(text, stand_ins[i].glyph))
                return (struct character){stand_ins[i].ascii, 1, strlen(stand_ins[i].glyph)};
        return (struct character){L'?', 1, 1};
    }
    wchar_t glyph;
    size_t bytes = mbrtowc(&glyph, text, strnlen(text, 4), &(mbstate_t){0});
    if (bytes > 4)
        return (struct character){L'?', 1, 1};
    int width = wcwidth(glyph);
    return width < 0 ? (struct character){L'?', 1, bytes} : (struct character){glyph, width, bytes};
}

void beo_canvas_reset(struct beo_canvas *canvas, int width, int height)
{
    size_t count = (size_t)width * (size_t)height;
    if (!canvas->cells || width != canvas->width || height != canvas->height)
        canvas->cells = beo_resize(canvas->cells, count + 1, sizeof *canvas->cells);
    canvas->width = width;
    canvas->height = height;
    for (size_t i = 0; i < count; i++)
        canvas->cells[i] = (struct beo_cell){L' ', 0};
}

void beo_canvas_free(struct beo_canvas *canvas)
{
    free(canvas->cells);
    *canvas = (struct beo_canvas){0};
}

struct beo_cell *beo_canvas_row(const struct beo_canvas *canvas, int y)
{
    return canvas->cells + (size_t)y * (size_t)canvas->width;
}

void beo_canvas_blank(struct beo_canvas *canvas, struct beo_rect area)
{
    for (int line = 0; line < area.height; line++) {
        struct beo_pen pen = beo_pen_at(canvas, area, line);
        beo_pen_repeat(&pen, 0, " ", area.width);
    }
}

void beo_canvas_restyle(struct beo_canvas *canvas, struct beo_rect area, unsigned style)
{
    for (int line = 0; line < area.height; line++)
        for (struct beo_pen pen = beo_pen_at(canvas, area, line); pen.x < pen.end; pen.x++)
            beo_canvas_row(canvas, pen.y)[pen.x].style = style;
}

char *beo_canvas_text(const struct beo_canvas *canvas)
{
    struct beo_buffer text = {0};
    bool gap = false;
    for (int y = 0; y < canvas->height; y++) {
        const struct beo_cell *row = beo_canvas_row(canvas, y);
        int end = canvas->width;
        while (end && row[end - 1].glyph == L' ')
            end--;
        if (end && gap)
            beo_buffer_puts(&text, "\n");
        gap = !end;
        for (int x = 0; x < end; x++) {
            char bytes[MB_LEN_MAX];
            size_t length = row[x].glyph ? wcrtomb(bytes, row[x].glyph, &(mbstate_t){0}) : 0;
            if (length <= sizeof bytes)
                beo_buffer_add(&text, bytes, length);
        }
        if (end)
            beo_buffer_puts(&text, "\n");
    }
    return beo_buffer_take(&text);
}

bool beo_rect_has(struct beo_rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

struct beo_rect beo_rect_take(struct beo_rect *area, int lines)
{
    struct beo_rect taken = *area;
    taken.height = beo_clamp(lines, 0, area->height);
    area->y += taken.height;
    area->height -= taken.height;
    return taken;
}

struct beo_pen beo_pen_at(struct beo_canvas *canvas, struct beo_rect area, int line)
{
    int y = area.y + line;
    bool inside = line >= 0 && line < area.height && y >= 0 && y < canvas->height && area.x >= 0;
    int end = inside ? beo_least(area.x + area.width, canvas->width) : area.x;
    return (struct beo_pen){canvas, area.x, y, end};
}

int beo_pen_room(const struct beo_pen *pen)
{
    return beo_most(pen->end - pen->x, 0);
}

struct beo_pen beo_pen_split(struct beo_pen *pen, int width)
{
    struct beo_pen part = *pen;
    pen->x += beo_clamp(width, 0, beo_pen_room(pen));
    part.end = pen->x;
    return part;
}

static void put(struct beo_pen *pen, unsigned style, struct character character)
{
    struct beo_cell *row = beo_canvas_row(pen->canvas, pen->y);
    /* Half of a wide character cannot be shown. */
    if (!row[pen->x].glyph)
        row[pen->x - 1].glyph = L' ';
    row[pen->x++] = (struct beo_cell){character.glyph, style};
    if (character.width > 1)
        row[pen->x++] = (struct beo_cell){0, style};
    if (pen->x < pen->canvas->width && !row[pen->x].glyph)
        row[pen->x].glyph = L' ';
}

int beo_canvas_measure(const struct beo_canvas *canvas, const char *text)
{
    int width = 0;
    for (struct character next; *text; text += next.bytes) {
        next = read_character(canvas, text);
        width += next.width;
    }
    return width;
}

void beo_pen_text(struct beo_pen *pen, unsigned style, const char *text)
{
    if (!beo_pen_room(pen))
        return;
    bool fits = beo_canvas_measure(pen->canvas, text) <= beo_pen_room(pen);
    for (struct character next; *text; text += next.bytes) {
        next = read_character(pen->canvas, text);
        if (pen->x + next.width > pen->end - !fits)
            break;
        if (next.width)
            put(pen, style, next);
    }
    if (!fits)
        beo_pen_repeat(pen, style, "…", beo_pen_room(pen));
}

void beo_pen_printf(struct beo_pen *pen, unsigned style, const char *format, ...)
{
    if (!beo_pen_room(pen))
        return;
    va_list args;
    va_start(args, format);
    char *text = beo_vformat(format, args);
    va_end(args);
    beo_pen_text(pen, style, text);
    free(text);
}

void beo_pen_right(struct beo_pen *pen, unsigned style, const char *text)
{
    struct beo_pen last = *pen;
    last.x = pen->end - beo_canvas_measure(pen->canvas, text);
    if (last.x < pen->x)
        return;
    pen->end = last.x;
    beo_pen_text(&last, style, text);
}

void beo_pen_repeat(struct beo_pen *pen, unsigned style, const char *glyph, int count)
{
    struct character character = read_character(pen->canvas, glyph);
    for (; count > 0 && pen->x < pen->end; count--)
        put(pen, style, character);
}

int beo_canvas_wrap(struct beo_canvas *canvas, struct beo_rect area, unsigned style,
                    const char *text)
{
    int line = 0;
    for (; *text && line < area.height; line++) {
        size_t length = strlen(text);
        if (line < area.height - 1 && beo_canvas_measure(canvas, text) > area.width) {
            const char *blank = memrchr(text, ' ', (size_t)beo_most(area.width, 0) + 1);
            length = blank ? (size_t)(blank - text) : strcspn(text, " ");
        }
        struct beo_pen pen = beo_pen_at(canvas, area, line);
        beo_pen_printf(&pen, style, "%.*s", (int)length, text);
        text += length + strspn(text + length, " ");
    }
    return line;
}
