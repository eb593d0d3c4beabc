# shellcheck shell=sh
# One line for any login shell, to go before the name of a node that only this host can reach.
exec ssh -T -x -o BatchMode=yes -o LogLevel=ERROR -o ServerAliveInterval=10
