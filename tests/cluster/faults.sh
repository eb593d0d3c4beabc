#!/bin/bash
# A short seeded fault run; bench/faults.sh is the long one.
. "$(dirname "$0")/lib.sh"
. "$TOP/tests/cluster/faults/rounds.sh"

fault_lab 4
excused=3

test_every_invariant_holds_through_faults() {
    rehearse bootstrap copy run
    usual_ms[monitor]=2000 usual_ms[bootstrap]=$((usual_ms[bootstrap] / 4))
    play bootstrap 3
    play copy 3
    must=kill_beo play run 2
    must=kill_monitor play monitor 3
    check_all_is_healed
}

run_cases "$@"
