# shellcheck shell=bash
# rounds.sh - the seeded fault run of bench/faults.sh and tests/cluster/faults.sh.
#
# A round starts one operation, lets faults strike while it runs, lifts them, and checks every
# invariant. Its plan follows from the seed and its number; where in the operation each fault
# lands depends on the machine too.

. "$TOP/tests/cluster/faults/operations.sh"
. "$TOP/tests/cluster/faults/invariants.sh"

seed=${BEO_SEED:-1}
node_faults=(stop reboot freeze partition fill)
head_faults=(kill_beo kill_monitor fill_head)
STATE=/var/lib/beo/default OWN=/opt/beo/default
AGENT=$BUILD/libexec/beo/beo-agent-$(dpkg --print-architecture)
# Longer than any of beo's own limits on a silent node, several times over.
patience_s=400
declare -A usual_ms

now_ms() { echo $((${EPOCHREALTIME/./} / 1000)); }
pause_ms() { sleep "$1e-3"; }
commas() { paste -sd ,; }

# fault_lab N - bare nodes but for MPI and cron, with disks that can be filled.
fault_lab() {
    count=$1 everyone="n[1-$1]"
    mapfile -t nodes < <(seq -f n%g "$count")
    lab_up "$count" --mpi all --tools nodes --disk nodes=32M
    lab disk head /var/lib/beo "$((count * 4 + 200))M"
    HEAD=$(lab root head) LAB=${HEAD%/head/root}
    mkdir "$HEAD/work"
    cp "$TOP/tests/cluster/faults/job.c" "$HEAD/work"
    : >"$WORK/struck"
    note_originals
}

# start_operation WORD... - on the head, in the background.
start_operation() {
    rm -f "$HEAD/work/pid" "$WORK/status"
    {
        local result=0
        on head sh -c 'cd /work && echo $$ >pid && exec "$@"' sh "$@" || result=$?
        echo "$result" >"$WORK/status"
    } </dev/null >"$WORK/out" 2>"$WORK/err" &
    wait_until "$patience_s" test -s "$HEAD/work/pid"
}

await_operation() {
    local end=$((SECONDS + patience_s))
    until [[ -s $WORK/status ]]; do
        ((SECONDS < end)) || broken "a hang: no end after $patience_s s"
        sleep 0.1
    done
}

# Prints "MILLISECONDS FAULT HOST" for each of $2 faults. No node gets two.
plan_faults() {
    local span=$1 wanted=$2 free=("${nodes[@]}") pick moment fault
    for fault in "${head_faults[@]}"; do
        # Late rather than early, since nothing strikes a beo that has been killed.
        moment=$((span * (RANDOM % 100) / 100)) pick=$((RANDOM % 3))
        [[ $fault != kill_beo ]] || moment=$((span / 4 + moment * 3 / 4))
        [[ $fault == "${must:-}" ]] || { ((pick == 0)) && [[ $fault != kill_beo || -z $lasting ]]; } || continue
        echo "$moment $fault head"
        wanted=$((wanted - 1))
    done
    for (( ; wanted > 0 && ${#free[@]} > 1; wanted--)); do
        pick=$((RANDOM % ${#free[@]}))
        echo "$((span * (RANDOM % 100) / 100)) ${node_faults[(round + wanted) % ${#node_faults[@]}]} ${free[pick]}"
        free=("${free[@]:0:pick}" "${free[@]:pick+1}")
    done
}

# strike MILLISECONDS FAULT HOST - counts only if the operation is still under way.
strike() {
    local end=$(($(now_ms) + $1)) left
    while left=$((end - ${EPOCHREALTIME/./} / 1000)) && [[ ! -s $WORK/status ]] && ((left > 0)); do
        pause_ms $((left > 1000 ? 1000 : left))
    done
    [[ ! -s $WORK/status ]] || return 0
    case $2 in
    kill_beo) on head 'kill -KILL "$(cat /work/pid)"' || return 0 ;;
    kill_monitor) on head "kill -KILL \"\$(cat $STATE/monitor.pid)\"" || return 0 ;;
    fill_head) lab fill head /var/lib/beo ;;
    fill) lab fill "$3" / ;;
    *) lab "$2" "$3" ;;
    esac
    echo "$round $operation $2 $3 $1" >>"$WORK/struck"
}

# victims FAULT... - the hosts that these struck in this round.
victims() { awk -v round="$round" -v faults=" $* " '$1 == round && index(faults, " " $3 " ") { print $4 }' "$WORK/struck"; }

lift_faults() {
    local pair hosts host
    for host in $(victims fill); do lab unfill "$host" /; done
    [[ -z $(victims fill_head) ]] || lab unfill head /var/lib/beo
    for pair in freeze:thaw partition:heal stop:start; do
        hosts=$(victims "${pair%:*}" | commas)
        [[ -z $hosts ]] || lab "${pair#*:}" "$hosts"
    done
}

# sshd finds an idle connection dead after two hours, if the head gave it up during a partition.
hurry_keepalives() {
    local node
    for node in "${nodes[@]}"; do
        lab net "$node" sysctl -q net.ipv4.tcp_keepalive_time=20 net.ipv4.tcp_keepalive_intvl=10
    done
}

# play OPERATION FAULTS [lasting] - one round. Lasting faults stay until the operation has ended,
# and others for up to three seconds. $must may name a fault of the head to include.
play() {
    operation=$1 lasting=${3:-} round=$((${round:-0} + 1))
    # Neighbouring seeds would give bash's generator much the same first numbers.
    RANDOM=$(cksum <<<"$seed $round" | cut -d " " -f 1)
    local began plan strikers=() striker hold=$((RANDOM % 3000))
    "before_$operation"
    [[ -z $lasting ]] || hurry_keepalives
    : >"$WORK/plan"
    (($2 == 0)) || plan_faults "${usual_ms[$operation]}" "$2" >"$WORK/plan"
    note_agents
    began=$(now_ms)
    "start_$operation"
    while read -ra plan; do
        strike "${plan[@]}" </dev/null 2>>"$WORK/strikes.log" &
        strikers+=($!)
    done <"$WORK/plan"
    for striker in "${strikers[@]}"; do wait "$striker" || broken "the lab failed: $(tail -n 3 "$WORK/strikes.log")"; done
    if [[ -n $lasting ]] || (($2 == 0)); then await_operation; else pause_ms "$hold"; fi
    (($2 > 0)) || usual_ms[$operation]=$(($(now_ms) - began))
    [[ $operation != monitor ]] || check_the_dead_are_down
    lift_faults
    await_operation
    result=$(<"$WORK/status")
    echo "round $round: $operation, $(victims "${node_faults[@]}" "${head_faults[@]}" | wc -l)${lasting:+ lasting} faults," \
        "status $result, $((($(now_ms) - began) / 1000)) s" >&2

    check_status
    "after_$operation"
    check_files_are_whole
    check_no_stray_process
    [[ $operation != bootstrap ]] || (($2 == 0)) || heal
    check_no_sample_is_lost
}

# The first run of each operation meets no fault. It must succeed, and gives the time over which
# faults are spread.
rehearse() {
    local name
    for name; do play "$name" 0; done
}
