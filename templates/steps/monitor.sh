# shellcheck shell=sh
# install_monitor USER RUNNING SCRIPT UNIT - SCRIPT takes "start" or "stop".
install_monitor() {
    put "$OWN/monitor" 755 "$3"
    at_boot "beo-monitor-$CLUSTER" "$1" "$OWN/monitor start" "$4"
    claim monitor "beo-monitor-$CLUSTER" "$1"
    [ -z "$2" ] || return 0
    change "start the monitor" || return 0
    restart "beo-monitor-$CLUSTER" as "$1" "$OWN/monitor" start 2>"$OWN/monitor.log" ||
        die "$(cat "$OWN/monitor.log")"
}

undo_monitor() {
    stop "$1"
    as "$2" "$OWN/monitor" stop >/dev/null 2>&1 || :
}
