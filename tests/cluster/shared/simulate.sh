# shellcheck shell=bash
# simulate.sh - a monitor with simulated nodes. Source it after lib.sh.

# simulate COUNT [OPTION...] - the cluster cCOUNT, until the case or the file ends. Sets simulator.
simulate() {
    local cluster=c$1
    BEO_CLUSTER=$cluster beo-simulator setup "$1"
    # A file in place of the folder saves gigabytes of history.
    (($1 < 100)) || touch "$XDG_STATE_HOME/beo/$cluster/rrd"
    run beo monitor start --cluster "$cluster"
    assert_status 0
    at_exit run beo monitor stop --cluster "$cluster"
    BEO_CLUSTER=$cluster beo-simulator run "${@:2}" &
    simulator=$!
    at_exit kill "$simulator"
}
