# shellcheck shell=sh
# One line for any login shell: a shell on the node $1, which may be this head.
case $(uname -n) in "$1" | "$1".*) exec "$SHELL" -l ;; *) exec ssh -- "$1" ;; esac
