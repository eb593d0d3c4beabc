#!/bin/sh
# Draws a screen as SVG, for the pictures in docs/:
#   tmux capture-pane -peN | build-aux/screenshot.sh [dark|light] | rsvg-convert >top.png
# Like many terminals it draws blocks and lines itself, so that they join up in any font.
set -eu

if [ "${1:-dark}" = light ]; then
    paper='#ffffff' ink='#1f2328'
else
    paper='#14171c' ink='#d5dae1'
fi

LC_ALL=C awk -v paper="$paper" -v ink="$ink" '
function level(step) { return step ? 55 + 40 * step : 0 }
function palette(n) {
    if (n < 8) return basic[n + 1]
    if (n >= 232) return sprintf("rgb(%d,%d,%d)", n * 10 - 2312, n * 10 - 2312, n * 10 - 2312)
    n -= 16
    return sprintf("rgb(%d,%d,%d)", level(int(n / 36)), level(int(n / 6) % 6), level(n % 6))
}
function restyle(text,    codes, count, i, code) {
    count = split(text, codes, ";")
    for (i = 1; i <= count; i++) {
        code = codes[i] + 0
        if (code == 0) { bold = dim = reverse = 0; colour = ink }
        else if (code == 1) bold = 1
        else if (code == 2) dim = 1
        else if (code == 7) reverse = 1
        else if (code == 38) { i += 2; colour = palette(codes[i] + 0) }
        else if (code == 39) colour = ink
        else if (code >= 30 && code < 38) colour = palette(code - 30)
    }
}
function box(left, top, width, height, fill) {
    return sprintf("<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>",
                   x + left, y + top, width, height, fill)
}
function dots(bits, fill,    i, shapes) {
    for (i = 0; i < 8; i++)
        if (int(bits / 2 ^ i) % 2)
            shapes = shapes box(i < 3 || i == 6 ? 1 : 5, 1 + 4.5 * (i < 6 ? i % 3 : 3), 3, 3, fill)
    return shapes
}
function cell(glyph,    fill, shapes, size, i) {
    fill = reverse ? paper : colour
    shapes = reverse ? box(0, 0, 9, 18, colour) : ""
    if (glyph in shape) {
        for (i = split(shape[glyph], size, " "); i > 0; i -= 4)
            shapes = shapes box(size[i - 3], size[i - 2], size[i - 1], size[i], fill)
        return shapes
    }
    if (glyph in braille) return shapes dots(braille[glyph], fill)
    if (glyph == " ") return shapes
    return shapes sprintf("<text x=\"%d\" y=\"%d\" fill=\"%s\"%s%s>%s</text>", x, y + 14, fill,
                          bold ? " font-weight=\"bold\"" : "", dim ? " opacity=\".6\"" : "",
                          glyph == "<" ? "&lt;" : glyph == "&" ? "&amp;" : glyph)
}
BEGIN {
    split("#000 #c33 #2a4 #b80 #36d #b4c #1aa #ccc", basic, " ")
    split("▁ ▂ ▃ ▄ ▅ ▆ ▇ █", blocks, " ")
    for (i = 1; i <= 8; i++) shape[blocks[i]] = "0 " 18 - int(i * 2.25) " 9 " int(i * 2.25)
    for (i = 0; i < 256; i++) braille[sprintf("\342%c%c", 160 + int(i / 64), 128 + i % 64)] = i
    shape["━"] = "0 7 9 4"; shape["╸"] = "0 7 5 4"
    shape["─"] = "0 9 9 1"; shape["│"] = "4 0 1 18"
    shape["┌"] = "4 9 5 1 4 9 1 9"; shape["┐"] = "0 9 5 1 4 9 1 9"
    shape["└"] = "4 9 5 1 4 0 1 9"; shape["┘"] = "0 9 5 1 4 0 1 9"
    colour = ink
}
{
    x = 10; y = 10 + 18 * (NR - 1)
    for (rest = $0; rest != ""; rest = substr(rest, RLENGTH + 1)) {
        if (match(rest, /^\033\[[0-9;]*m/)) {
            restyle(substr(rest, 3, RLENGTH - 3))
        } else if (match(rest, /^.[\200-\277]*/)) {
            lines[NR] = lines[NR] cell(substr(rest, 1, RLENGTH))
            x += 9
        }
    }
    if (x > right) right = x
}
END {
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", right + 19, y + 28
    print " font-family=\"DejaVu Sans Mono,monospace\" font-size=\"15\">"
    printf "<rect width=\"100%%\" height=\"100%%\" rx=\"8\" fill=\"%s\"/>\n", paper
    for (i = 1; i <= NR; i++) print lines[i]
    print "</svg>"
}'
