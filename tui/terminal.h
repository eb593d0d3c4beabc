/* terminal.h - all of ncurses: canvases out, keys in. A program has at most one terminal. */
#ifndef BEO_TUI_TERMINAL_H
#define BEO_TUI_TERMINAL_H

#include "common/error.h"
#include "tui/canvas.h"
#include "tui/input.h"

struct beo_terminal;

/* Takes over standard input and output. The caller handles every signal. */
struct beo_terminal *beo_terminal_open(bool colour, bool mouse, struct beo_error *err);
/* Leaves the terminal as it was found. Accepts NULL. */
void beo_terminal_close(struct beo_terminal *terminal);

/* Lends the terminal to another program, until the next canvas is shown. */
void beo_terminal_lend(struct beo_terminal *terminal);
/* Has the next canvas sent whole, in case something else has written on the screen. */
void beo_terminal_repaint(struct beo_terminal *terminal);

/* Blanks canvas and gives it the terminal's present size. */
void beo_terminal_fit(struct beo_canvas *canvas);
/* Sends what differs from the canvas shown last. */
void beo_terminal_show(struct beo_terminal *terminal, const struct beo_canvas *canvas);

/* Never waits. Returns false when no input is left. */
bool beo_terminal_read(struct beo_terminal *terminal, struct beo_input *input);
/* Ask when standard input is readable: true if that is because the terminal has gone. */
bool beo_terminal_gone(void);

#endif
