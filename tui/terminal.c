#include "tui/terminal.h"

#include <curses.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MOUSE_BURST = 16
};

struct beo_terminal {
    struct beo_input mouse[MOUSE_BURST];
    int mouse_count;
    SCREEN *screen;
    bool colour;
    struct beo_canvas shown;
};

/* The first of each pair is a mid-tone, which reads on dark and on light backgrounds. The second
 * is for terminals with eight colours. */
static const short inks[BEO_INK_COUNT][2] = {
    [BEO_INK_FAINT] = {244, -1},           [BEO_INK_GREEN] = {35, COLOR_GREEN},
    [BEO_INK_AMBER] = {172, COLOR_YELLOW}, [BEO_INK_RED] = {197, COLOR_RED},
    [BEO_INK_BLUE] = {33, COLOR_BLUE},     [BEO_INK_VIOLET] = {135, COLOR_MAGENTA},
    [BEO_INK_TEAL] = {37, COLOR_CYAN},
};

static bool start_inks(void)
{
    if (!has_colors() || start_color() == ERR || use_default_colors() == ERR)
        return false;
    /* A direct-colour terminal takes numbers above 7 as RGB, not as places in the palette. */
    for (int ink = BEO_INK_FAINT; ink < BEO_INK_COUNT; ink++)
        init_pair((short)ink, inks[ink][COLORS != 256], -1);
    return true;
}

struct beo_terminal *beo_terminal_open(bool colour, bool mouse, struct beo_error *err)
{
    /* Exported LINES and COLUMNS go stale at the first resize. */
    use_env(false);
    use_tioctl(true);
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen || !tigetstr("cup")) {
        if (screen) {
            endwin();
            delscreen(screen);
        }
        const char *name = getenv("TERM");
        beo_fail(err,
                 "cannot draw on a terminal of type \"%s\": try TERM=xterm-256color, or --once",
                 name ? name : "");
        return NULL;
    }
    struct beo_terminal *terminal = beo_alloc(1, sizeof *terminal);
    terminal->screen = screen;
    terminal->colour = colour && start_inks();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    leaveok(stdscr, true);
    typeahead(-1);
    set_escdelay(25);
    /* Otherwise ncurses holds each press back, to see whether it becomes a double click. */
    mouseinterval(0);
    if (mouse)
        mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    return terminal;
}

void beo_terminal_close(struct beo_terminal *terminal)
{
    if (!terminal)
        return;
    endwin();
    delscreen(terminal->screen);
    beo_canvas_free(&terminal->shown);
    free(terminal);
}

void beo_terminal_lend(struct beo_terminal *terminal)
{
    endwin();
    beo_terminal_repaint(terminal);
}

void beo_terminal_repaint(struct beo_terminal *terminal)
{
    beo_canvas_free(&terminal->shown);
}

void beo_terminal_fit(struct beo_canvas *canvas)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col))
        resize_term(size.ws_row, size.ws_col);
    beo_canvas_reset(canvas, COLS, LINES);
}

static void show_cell(const struct beo_terminal *terminal, int x, int y, struct beo_cell cell)
{
    short ink = (short)(cell.style & BEO_INK_MASK);
    attr_t attributes =
        (cell.style & BEO_BOLD ? A_BOLD : 0) | (cell.style & BEO_REVERSE ? A_REVERSE : 0);
    if (ink == BEO_INK_FAINT && !(terminal->colour && COLORS == 256))
        attributes |= A_DIM;
    cchar_t character;
    setcchar(&character, (wchar_t[]){cell.glyph, 0}, attributes,
             (short)(terminal->colour ? ink : 0), NULL);
    mvadd_wch(y, x, &character);
}

void beo_terminal_show(struct beo_terminal *terminal, const struct beo_canvas *canvas)
{
    struct beo_canvas *shown = &terminal->shown;
    if (shown->width != canvas->width || shown->height != canvas->height) {
        beo_canvas_reset(shown, canvas->width, canvas->height);
        clear();
    }
    for (int y = 0; y < canvas->height; y++) {
        const struct beo_cell *wanted = beo_canvas_row(canvas, y);
        struct beo_cell *present = beo_canvas_row(shown, y);
        for (int x = 0; x < canvas->width; x++) {
            struct beo_cell cell = wanted[x];
            /* A blank has no ink to show, and changing inks costs bytes. */
            if (cell.glyph == L' ' && !(cell.style & BEO_REVERSE))
                cell.style = 0;
            if (cell.glyph && (cell.glyph != present[x].glyph || cell.style != present[x].style))
                show_cell(terminal, x, y, cell);
            present[x] = cell;
        }
    }
    refresh();
}

/* ncurses announces a burst of mouse events once, and hands them over newest first. */
static void read_mouse(struct beo_terminal *terminal)
{
    for (MEVENT event; terminal->mouse_count < MOUSE_BURST && getmouse(&event) == OK;) {
        int key = event.bstate & BUTTON1_PRESSED   ? BEO_KEY_CLICK
                  : event.bstate & BUTTON4_PRESSED ? BEO_KEY_WHEEL_UP
                  : event.bstate & BUTTON5_PRESSED ? BEO_KEY_WHEEL_DOWN
                                                   : 0;
        if (key)
            terminal->mouse[terminal->mouse_count++] = (struct beo_input){key, event.x, event.y};
    }
}

static int translate(int code)
{
    static const int keys[][2] = {
        {KEY_UP, BEO_KEY_UP},         {KEY_DOWN, BEO_KEY_DOWN},
        {KEY_LEFT, BEO_KEY_LEFT},     {KEY_RIGHT, BEO_KEY_RIGHT},
        {KEY_PPAGE, BEO_KEY_PAGE_UP}, {KEY_NPAGE, BEO_KEY_PAGE_DOWN},
        {KEY_HOME, BEO_KEY_HOME},     {KEY_END, BEO_KEY_END},
        {KEY_BTAB, BEO_KEY_BACK_TAB}, {KEY_ENTER, BEO_KEY_ENTER},
        {'\b', BEO_KEY_BACKSPACE},    {KEY_BACKSPACE, BEO_KEY_BACKSPACE},
    };
    for (size_t i = 0; i < BEO_COUNT(keys); i++)
        if (keys[i][0] == code)
            return keys[i][1];
    if (code > KEY_F0 && code <= KEY_F(12))
        return BEO_KEY_F0 + code - KEY_F0;
    return code <= 0xff ? code : 0;
}

bool beo_terminal_read(struct beo_terminal *terminal, struct beo_input *input)
{
    while (!terminal->mouse_count) {
        int code = getch();
        if (code == ERR)
            return false;
        if (code == KEY_MOUSE)
            read_mouse(terminal);
        *input = (struct beo_input){.key = translate(code)};
        if (input->key)
            return true;
    }
    *input = terminal->mouse[--terminal->mouse_count];
    return true;
}

bool beo_terminal_gone(void)
{
    int waiting;
    return ioctl(STDIN_FILENO, FIONREAD, &waiting) < 0 || waiting == 0;
}
