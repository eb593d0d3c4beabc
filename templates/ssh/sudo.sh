# shellcheck shell=sh disable=SC2016
# One line for any login shell. sudo repeats this text in its errors, so the word that reports
# success is put together only when it runs.
exec sudo -S -H -p beo-password: -- sh -c 'echo "beo-$0" >&2; exec sh' elevated
