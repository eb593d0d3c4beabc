#!/bin/bash
# beo exec beside pdsh, clush and pssh.
. "$(dirname "$0")/lib.sh"

count=64 runs=3 repeats=10 targets=1000
! $quick || count=16 runs=1 repeats=5 targets=200
lab_up "$count" --packages head=pdsh,clustershell,pssh,time
HEAD=$(lab root head)
nodes="n[1-$count]"
seq -f n%g "$count" >"$HEAD/root/hosts"

# Each prints one line a node, which is checked, so that a failure is never timed as a success.
answers() { echo "test \"\$($1 | grep -cE '(^| )n[0-9]+\$')\" = $2"; }
pdsh="pdsh -R ssh -w '$nodes' hostname"
declare -A commands=(
    [beo]="beo exec -n -w '$nodes' hostname"
    [pdsh]=$pdsh
    [clush]="clush -n -w '$nodes' hostname"
    [pssh]="parallel-ssh -P -h /root/hosts hostname | grep -v SUCCESS"
    [tuned]="PDSH_SSH_ARGS_APPEND=-oKexAlgorithms=curve25519-sha256 $pdsh"
)
declare -A wall cpu

# measure NAME RUNS - sets its median wall time, and the head's CPU for one run.
measure() {
    local before
    before=$(lab cpu head)
    wall[$1]=$(seconds_on head "$2" "$(answers "${commands[$1]}" "$count")")
    cpu[$1]=$(awk -v used=$(($(lab cpu head) - before)) -v runs="$2" 'BEGIN { print used / runs / 1e6 }')
}

# best ARRAY - the peer at its defaults that has the least figure.
best() {
    local -n figures=$1
    for peer in pdsh clush pssh; do echo "${figures[$peer]} $peer"; done | sort -g | awk 'NR == 1 { print $2 }'
}

measure beo 1 # to warm the nodes' caches
for tool in beo pdsh clush pssh tuned; do measure "$tool" "$runs"; done
row "hostname on $count nodes" s "${wall[beo]}" "$(best wall)" "${wall[$(best wall)]}" 3
row "hostname on $count nodes, head CPU" s "${cpu[beo]}" "$(best cpu)" "${cpu[$(best cpu)]}" 10
row "hostname on $count nodes" s "${wall[beo]}" 'pdsh, curve25519' "${wall[tuned]}" 1.5

kept() { seconds_on head "$runs" "$(answers "yes hostname | head -n $1 | beo exec -w '$nodes'" $((count * $1)))"; }
first=$(kept 1)
more=$(kept $((1 + repeats)))
commands[shared]="PDSH_SSH_ARGS_APPEND='-oControlMaster=auto -oControlPersist=60 -oControlPath=/tmp/%h' $pdsh"
measure shared 1
measure shared 5
row "each further command on $count nodes" s \
    "$(awk -v a="$first" -v b="$more" -v n="$repeats" 'BEGIN { print (b - a) / n }')" \
    'pdsh, ControlMaster' "${wall[shared]}" 3

flood='yes $(seq 30) | head -c 50M'
row '200 MB of labelled lines from 4 nodes' s \
    "$(seconds_on head 1 "beo exec -n -w 'n[1-4]' '$flood' >/dev/null")" \
    pdsh "$(seconds_on head 1 "pdsh -R ssh -w 'n[1-4]' '$flood' >/dev/null")"

for ((i = 0; i < targets; i++)); do
    printf 'Host t%d\n HostName n%d\n' "$i" $((i % count + 1))
done >"$HEAD/root/aliases"
many="/usr/bin/time -o /root/memory -f %M beo exec -n -F /root/aliases -w 't[0-$((targets - 1))]' hostname"
elapsed=$(seconds_on head 1 "$(answers "$many" "$targets")")
row "time for each of $targets targets" s "$(awk -v t="$elapsed" -v n="$targets" 'BEGIN { print t / n }')" \
    "beo on $count" "$(awk -v t="${wall[beo]}" -v n="$count" 'BEGIN { print t / n }')" 0.8
row_alone "memory for $targets targets" MB $(($(<"$HEAD/root/memory") / 1024)) 150
