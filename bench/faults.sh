#!/bin/bash
# 200 seeded faults on 32 nodes, or 30 on 6 with --quick. See docs/testing.md.
. "$(dirname "$0")/lib.sh"
. "$TOP/tests/cluster/faults/rounds.sh"

size=32 wanted=200
! $quick || size=6 wanted=30
size=${BEO_NODES:-$size} wanted=${BEO_FAULTS:-$wanted}
operations=(bootstrap copy run monitor)
at_once=$((size / 2 + 2))

fault_lab "$size"
# The second bootstrap has as much to do as those that meet faults.
rehearse bootstrap "${operations[@]}"
for ((turn = 0; $(wc -l <"$WORK/struck") < wanted; turn++)); do
    # Besides chance, each operation is due a kill, lasting faults, and the loss of the monitor.
    must='' how=''
    case $((turn / ${#operations[@]})) in
    0) must=kill_beo ;;
    1) $quick || how=lasting ;;
    2) must=kill_monitor ;;
    esac
    must=$must play "${operations[turn % ${#operations[@]}]}" "$at_once" "$how"
done
check_all_is_healed

for column in 2 3; do cut -d ' ' -f "$column" "$WORK/struck" | sort | uniq -c | xargs >&2; done
row_alone "Faults on $size nodes with no invariant broken" faults "$(wc -l <"$WORK/struck")"
row_alone "Samples of living agents that were looked for, and found" samples "$samples_checked"
