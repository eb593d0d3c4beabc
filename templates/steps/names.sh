# shellcheck shell=sh
# names LINES - at the top, since the first match wins over a 127.0.1.1 or an outdated address.
names() { block /etc/hosts 644 "$1" top; }
