# shellcheck shell=bash
# screen.sh - a full-screen program in a tmux of the test's own. Source it after lib.sh;
# the program gets the environment as it is then.

unset NO_COLOR COLUMNS
printf '%s\n' 'set -g status off' 'set -s exit-empty off' 'set -s escape-time 0' \
    'set -g default-shell /bin/sh' >"$WORK/tmux.conf"
tmux() { command tmux -u -S "$WORK/tmux.sock" -f "$WORK/tmux.conf" "$@"; }
tmux start-server
at_exit tmux kill-server

# open COLS LINES 'SHELL TEXT'
open() {
    tmux kill-session -t top 2>/dev/null || true
    tmux new-session -d -s top -x "$1" -y "$2" "$3"
    at_exit close
}
close() { tmux kill-session -t top 2>/dev/null; }
press() { tmux send-keys -t top "$@" || fail 'the program has ended'; }
resize() { tmux resize-window -t top -x "$1" -y "$2" || fail 'the program has ended'; }
screen() { tmux capture-pane -p -t top; }
pane() { tmux display-message -p -t top "#{$1}"; }
# click COLUMN LINE [BUTTON], counted from 1, as xterm reports it.
click() { press -l $'\e['"<${3:-0};$1;$2M"$'\e['"<${3:-0};$1;$2m"; }

# see PATTERN... - waits until each matches a line, and leaves the screen in out.
see() {
    local pattern end=$((SECONDS + 30))
    for pattern; do
        until out=$(screen) && grep -Eq -- "$pattern" <<<"$out"; do
            tmux has-session -t top || fail "the program ended before it showed /$pattern/"
            ((SECONDS < end)) || fail "the screen never showed /$pattern/:"$'\n'"$out"
            sleep 0.02
        done
    done
}
