#!/bin/sh
# sweep NAME=VALUE - ends this account's processes that have the variable: TERM, a moment to
# finish, then KILL until none is left.
sweep() {
    for signal in TERM 0 0 0 0 0 0 KILL KILL KILL; do
        marked=$(grep -lsF "$1" /proc/[0-9]*/environ)
        [ -n "$marked" ] || return 0
        for path in $marked; do
            path=${path#/proc/}
            kill -s "$signal" "${path%/environ}" 2>/dev/null
        done
        sleep 0.1
    done
}
