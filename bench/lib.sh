# shellcheck shell=bash
# lib.sh - what every benchmark shares, on top of the tests' harness (lab_up,
# on, the assertions, $WORK). See docs/testing.md.

. "$(dirname "${BASH_SOURCE[0]}")/../tests/cluster/lib.sh"
. "$TOP/bench/table.sh"

export BEO_LAB=bench-$$
# shellcheck disable=SC2034
harness_finished=1 quick=false
# shellcheck disable=SC2034
[[ " $* " != *' --quick '* ]] || quick=true

# Run alone, a benchmark ends with a table of its own rows.
if [[ -z ${BEO_BENCH_ROWS:-} ]]; then
    BEO_BENCH_ROWS=$WORK/.rows
    at_exit print_table "$BEO_BENCH_ROWS"
fi

# need PACKAGE... - installs on this machine. A peer with a daemon goes in the lab.
need() { "$TOP/.ci/install" "$@"; }

# The median of the numbers on stdin.
median() { sort -g | awk '{ v[NR] = $1 } END { if (!NR) exit 1; print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }

# time_runs RUNS COMMAND... - prints the wall seconds of each run.
time_runs() {
    local runs=$1 start log elapsed
    shift
    log=$(mktemp)
    for ((; runs > 0; runs--)); do
        start=${EPOCHREALTIME/./}
        if ! "$@" </dev/null >"$log" 2>&1; then
            echo "failed while being timed: $*" >&2
            tail -n 30 "$log" >&2
            rm "$log"
            return 1
        fi
        elapsed=$((${EPOCHREALTIME/./} - start))
        echo "${elapsed}e-6"
    done
    rm "$log"
}

# seconds RUNS COMMAND... - the median wall time; fails if any run does.
seconds() { time_runs "$@" | median; }

# seconds_on [USER@]HOST RUNS 'SHELL TEXT' - the same, clocked inside the host.
seconds_on() { on "$1" "$(declare -f time_runs); work() { $3"$'\n'"}; time_runs $2 work" | median; }

# cpu_seconds HOSTS COMMAND... - the CPU that these lab hosts use during COMMAND.
cpu_seconds() {
    local before
    before=$(lab cpu "$1")
    time_runs 1 "${@:2}" >/dev/null || return
    awk -v used=$(($(lab cpu "$1") - before)) 'BEGIN { print used / 1e6 }'
}

# row WORK UNIT BEO PEER_NAME PEER [TARGET] - beo beside a peer. The ratio is
# how many times better beo is: less is better, but for a UNIT that ends in "/s".
# TARGET is the least ratio wanted.
row() {
    [[ $3 =~ ^[0-9.] && $5 =~ ^[0-9.] ]] || fail "no measurement for '$1'"
    format_row "$@" | tee -a "$BEO_BENCH_ROWS" >&2
}

# row_alone WORK UNIT BEO [LIMIT] - a figure with no peer, and its worst wanted value.
row_alone() {
    [[ $3 =~ ^[0-9.] ]] || fail "no measurement for '$1'"
    format_row "$1" "$2" "$3" '' '' "${4:-}" | tee -a "$BEO_BENCH_ROWS" >&2
}
