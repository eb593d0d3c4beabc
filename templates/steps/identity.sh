# shellcheck shell=sh
# identity ID - cloned images share machine-id and host keys, so a node gets an id of its own.
identity() { put "$OWN/id" 644 "$1"; }

# head_identity STATE - two accounts may each have a cluster of this name.
head_identity() { put "$OWN/state" 644 "$1"; }
