# shellcheck shell=bash
# lib.sh - what the monitor's benchmarks share.

# cpu_ns PID - the time that all its threads have run.
cpu_ns() { awk '{ total += $1 } END { printf "%.0f", total }' "/proc/$1"/task/*/schedstat; }

calculate() { awk "BEGIN { print $1 }"; }
