/* input.h - a key press or a click, apart from any terminal. */
#ifndef BEO_TUI_INPUT_H
#define BEO_TUI_INPUT_H

#define BEO_CONTROL(letter) ((letter) - 'A' + 1)

/* A key is a byte that was typed, or one of these. */
enum beo_key {
    BEO_KEY_ENTER = '\n',
    BEO_KEY_ESCAPE = 0x1b,
    BEO_KEY_BACKSPACE = 0x7f,
    BEO_KEY_UP = 0x100,
    BEO_KEY_DOWN,
    BEO_KEY_LEFT,
    BEO_KEY_RIGHT,
    BEO_KEY_PAGE_UP,
    BEO_KEY_PAGE_DOWN,
    BEO_KEY_HOME,
    BEO_KEY_END,
    BEO_KEY_BACK_TAB,
    BEO_KEY_CLICK,
    BEO_KEY_WHEEL_UP,
    BEO_KEY_WHEEL_DOWN,
    BEO_KEY_F0, /* F1 is BEO_KEY_F0 + 1, and so on */
};

struct beo_input {
    int key;
    int x; /* of a click */
    int y;
};

#endif
