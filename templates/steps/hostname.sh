# shellcheck shell=sh
# rename_host NAME - a name given earlier stays for as long as the node is in the cluster.
rename_host() {
    keep
    [ "$1" != "$HOST" ] || return 0
    put /etc/hostname 644 "$1"
    claim hostname "$1" "$HOST"
    change "rename from $HOST to $1" || return 0
    hostname "$1"
}

undo_hostname() { hostname "$2"; }
