# shellcheck shell=sh
# identity ID - cloned images share machine-id and host keys, so a node gets an id of its own.
identity() { put "$OWN/id" 644 "$1"; }
