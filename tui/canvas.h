/* canvas.h - a grid of characters that views draw on. Everything is clipped; there is no I/O. */
#ifndef BEO_TUI_CANVAS_H
#define BEO_TUI_CANVAS_H

#include "common/alloc.h"

#include <stdbool.h>
#include <wchar.h>

/* One ink, with any of the flags. The background is always the terminal's own. */
enum beo_style {
    BEO_INK_PLAIN,
    BEO_INK_FAINT,
    BEO_INK_GREEN,
    BEO_INK_AMBER,
    BEO_INK_RED,
    BEO_INK_BLUE,
    BEO_INK_VIOLET,
    BEO_INK_TEAL,
    BEO_INK_COUNT,
    BEO_INK_MASK = 0x0f,
    BEO_BOLD = 0x10,
    BEO_REVERSE = 0x20,
};

struct beo_cell {
    wchar_t glyph; /* 0 in the right half of a wide character */
    unsigned style;
};

struct beo_rect {
    int x;
    int y;
    int width;
    int height;
};

/* Starts zeroed. */
struct beo_canvas {
    int width;
    int height;
    bool unicode; /* needs a UTF-8 LC_CTYPE; without it every cell is ASCII */
    struct beo_cell *cells;
};

/* Gives the canvas a size, and blanks it. */
void beo_canvas_reset(struct beo_canvas *canvas, int width, int height);
void beo_canvas_free(struct beo_canvas *canvas);
struct beo_cell *beo_canvas_row(const struct beo_canvas *canvas, int y);
void beo_canvas_blank(struct beo_canvas *canvas, struct beo_rect area);
/* Replaces the style of every cell in area. */
void beo_canvas_restyle(struct beo_canvas *canvas, struct beo_rect area, unsigned style);
/* Lines without trailing blanks, each run of empty ones as one. The caller frees the result. */
char *beo_canvas_text(const struct beo_canvas *canvas);

bool beo_rect_has(struct beo_rect area, int x, int y);
/* Cuts up to this many lines off the top of area, and returns them. */
struct beo_rect beo_rect_take(struct beo_rect *area, int lines);

/* Writes along one line, from x up to but not including end. */
struct beo_pen {
    struct beo_canvas *canvas;
    int x;
    int y;
    int end;
};

/* A pen for a line of area. If area has no such line, the pen writes nothing. */
struct beo_pen beo_pen_at(struct beo_canvas *canvas, struct beo_rect area, int line);
/* A pen for the next width columns, which this pen skips. */
struct beo_pen beo_pen_split(struct beo_pen *pen, int width);
int beo_pen_room(const struct beo_pen *pen);

/* Text is UTF-8 and may come from anywhere: control and invalid bytes become '?'. Text that does
 * not fit ends in an ellipsis. */
void beo_pen_text(struct beo_pen *pen, unsigned style, const char *text);
void beo_pen_printf(struct beo_pen *pen, unsigned style, const char *format, ...) BEO_PRINTF(3, 4);
/* Writes at the far end and moves the end before it, or does nothing if text does not fit. */
void beo_pen_right(struct beo_pen *pen, unsigned style, const char *text);
/* Writes one narrow character count times. */
void beo_pen_repeat(struct beo_pen *pen, unsigned style, const char *glyph, int count);

/* Writes text over the lines of area, broken at blanks. Returns how many lines it took. */
int beo_canvas_wrap(struct beo_canvas *canvas, struct beo_rect area, unsigned style,
                    const char *text);
/* The columns that text takes on this canvas. */
int beo_canvas_measure(const struct beo_canvas *canvas, const char *text);

static inline int beo_least(int a, int b)
{
    return a < b ? a : b;
}

static inline int beo_most(int a, int b)
{
    return a > b ? a : b;
}

/* low wins if it is above high. */
static inline int beo_clamp(int value, int low, int high)
{
    return beo_most(low, beo_least(value, high));
}

static inline int beo_divide_up(int count, int each)
{
    return (count + each - 1) / each;
}

#endif
