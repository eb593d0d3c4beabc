#!/usr/bin/env bash
# beo top on a terminal of its own: 4,000 simulated nodes, and 16 beside htop.
. "$(dirname "$0")/lib.sh"
. "$(dirname "$0")/../tests/cluster/shared/simulate.sh"

need htop
export TERM=xterm-256color HTOPRC=$WORK/htoprc
cc -O2 -o "$WORK/watch-terminal" "$TOP/bench/watch-terminal.c" -lutil
idle_s=10
! $quick || idle_s=3

use_cluster() {
    export BEO_CLUSTER=c$1
    simulate "$1" --slow n7
    wait_until 60 beo status
}

# watch COLSxLINES SECONDS TEXT KEYS COMMAND... - sets first_ms, percent, bytes and key_ms.
watch() {
    local figures
    figures=$("$WORK/watch-terminal" "${1%x*}" "${1#*x}" "${@:2}")
    read -r first_ms percent bytes key_ms <<<"$figures"
}

use_cluster 16
for size in 80x24 200x60; do
    watch "$size" "$idle_s" PID '' htop --delay 10
    htop_percent=$percent
    watch "$size" "$idle_s" n16 '' beo top
    row "top, 16 nodes at $size: CPU" '% of a core' "$percent" htop "$htop_percent" 1
    row_alone "top, 16 nodes at $size: output" 'bytes a second' "$bytes" 2000
done

use_cluster 4000
first_ms=$(for _ in 1 2 3 4 5; do
    watch 200x60 0 n16 '' beo top
    echo "$first_ms"
done | median)
row_alone 'top, 4,000 nodes: first frame' ms "$first_ms" 100
# Move, sort, filter, mark, and visit every view.
watch 200x60 "$idle_s" n16 $'jGPMN/n3\naU/\x15\n2jl341' beo top
row_alone 'top, 4,000 nodes: slowest of 21 keys' ms "$key_ms" 16
row_alone 'top, 4,000 nodes: CPU of the table' '% of a core' "$percent" 2
watch 200x60 "$idle_s" leaf125 '' beo top --view map
row_alone 'top, 4,000 nodes: CPU of the map' '% of a core' "$percent" 2
