# shellcheck shell=sh disable=SC2015,SC2166
# One line for any login shell, to go before a command. Bash greets by itself, which saves a third
# of the time that a node spends on a short command.
test "$SHELL" = /bin/bash -o "$SHELL" = /usr/bin/bash && eval '{{GREET}}' || sh -c '{{GREET}}'
