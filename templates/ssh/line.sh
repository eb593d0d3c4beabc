# shellcheck shell=sh
# line.sh COMMAND - run a command in this account's own shell.
exec "${SHELL:-sh}" -c "$1"
