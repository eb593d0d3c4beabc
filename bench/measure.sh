#!/bin/bash
# beo bench net beside iperf3 and NetPIPE, a capped link among many, and what profiling costs.
. "$(dirname "$0")/lib.sh"

calc() { awk "BEGIN { print ($1) }"; }
apart() { calc "100 * ($1 > $2 ? $1 - $2 : $2 - $1) / $2"; }
least() { printf '%s\n' "$@" | sort -g | sed -n 1p; }
listens() { [[ -n $(lab net n2 ss -Hltn "sport = $1") ]]; }

# agrees WORK PEER BEO_BYTES_PER_S PEER_BYTES_PER_S
agrees() {
    row "$1" Mbit/s "$(calc "$3 / 125000")" "$2" "$(calc "$4 / 125000")"
    row_alone "$1: distance from $2" % "$(apart "$3" "$4")" 10
}

# NetPIPE's third column is the time of one message.
netpipe_rate() { on n1 'cat /tmp/np.out' | awk '{ print $1 / $3 }'; }

compare_with_peers() {
    local report peer message='-l 1048576 -u 1048576 -p 0 -n 5 -o /tmp/np.out'
    local ours='.sizes[] | select(.bytes == 1048576).bytes_per_s'
    lab cap nodes 100mbit
    report=$(on head beo bench net --json)
    on n2 iperf3 -s -1 >/dev/null &
    wait_until 20 listens 5201
    peer=$(on n1 iperf3 -c n2 -t 2 -O 1 -J | jq '.end.sum_received.bits_per_second / 8')
    agrees 'TCP stream at 100 Mbit/s' iperf3 "$(jq '.transports[0].bytes_per_s[0][1]' <<<"$report")" "$peer"
    agrees 'MPI stream at 100 Mbit/s' iperf3 "$(jq '.transports[1].bytes_per_s[0][1]' <<<"$report")" "$peer"
    on n2 "NPtcp $message" &>/dev/null &
    wait_until 20 listens 5002
    on n1 "NPtcp -h n2 $message" &>/dev/null
    agrees 'TCP 1 MB messages' NetPIPE "$(jq ".transports[0]$ours" <<<"$report")" "$(netpipe_rate)"
    on n1 'rm /tmp/np.out'
    on head "beo run -q --per-node 1 NPopenmpi $message" &>/dev/null
    agrees 'MPI 1 MB messages' NetPIPE "$(jq ".transports[1]$ours" <<<"$report")" "$(netpipe_rate)"
    lab cap nodes off
}

# The program's own CPU seconds.
chatty() { on head "cd /root && beo run -q -n 1 $1 ./chatty $2 $3 2>/dev/null"; }

profiling_cost() {
    local steps plain=() profiled=() each
    on head 'cd /root && mpicc -O2 -x c -o chatty -' <"$TOP/tests/data/measure/chatty.c"
    steps=$(calc "int(1e-4 * 1e8 / $(chatty '' 1 100000000))")
    for _ in 1 2 3 4 5; do
        plain+=("$(chatty '' 10000 "$steps")")
        profiled+=("$(chatty --profile 10000 "$steps")")
    done
    row_alone 'CPU time at 10,000 MPI calls a second, profiled, as a share of plain' % \
        "$(calc "100 * $(least "${profiled[@]}") / $(least "${plain[@]}")")" 102
    each=$(calc "($(chatty --profile 3000000 0) - $(chatty '' 3000000 0)) / 3000000")
    row_alone 'Profiling one MPI call' ns "$(calc "$each * 1e9")"
    row_alone 'So the cost at 10,000 calls a second' % "$(calc "$each * 1e4 * 100")" 2
}

find_capped_link() {
    local nodes=32 began
    ! $quick || nodes=8
    lab_up "$nodes"
    on head beo bootstrap --yes --mpi none "n[1-$nodes]" &>"$WORK/log" || fail "$(<"$WORK/log")"
    lab cap n7 100mbit
    began=$EPOCHREALTIME
    run on head beo bench net --json
    assert_json '.transports[0].findings | map(.nodes) == [["n7"]]'
    row_alone "Find the one capped link among $nodes nodes" s "$(calc "$EPOCHREALTIME - $began")" 30
}

lab_up 2 --mpi all --packages nodes=iperf3,netpipe-tcp,netpipe-openmpi,netbase
on head beo bootstrap --yes 'n[1-2]' &>"$WORK/log" || fail "$(<"$WORK/log")"
compare_with_peers
profiling_cost
find_capped_link
