# shellcheck shell=bash
# shellcheck disable=SC2154 # the parts of the fault run share its variables
# operations.sh - what the faults strike. Each has a before, a start, and an after that compares
# what beo claimed with the hosts' disks.

# The nodes that the last report calls well.
claimed() { jq -r '.nodes[] | select(.ok) | .name' "$WORK/out"; }

check_claims_match_status() {
    ((result != 0)) || [[ $(claimed | wc -l) == "$count" ]] || broken "a false success: status 0, but nodes failed"
}

# A quarter of the nodes are bare again, which changes files on all the others too.
before_bootstrap() {
    ((round > 1)) || return 0
    local some=$(((count + 3) / 4)) first=$((RANDOM % (count - (count + 3) / 4 + 1) + 1))
    run on head beo remove "n[$first-$((first + some - 1))]"
    assert_status 0
}

start_bootstrap() { start_operation beo bootstrap --yes --json "$everyone"; }

after_bootstrap() {
    local node
    check_claims_match_status
    for node in $(claimed); do check_node_is_built "$node"; done
}

check_node_is_built() {
    local root=$LAB/$1/root
    {
        cmp -s "$root$OWN/beo-agent" "$AGENT" && grep -q "^port " "$root$OWN/agent.conf" &&
            grep -q "^$1 " "$root$OWN/machinefile" && grep -q " $1\$" "$root/etc/hosts" &&
            grep -q '^mpi:' "$root/etc/passwd" &&
            grep -qF "$(<"$HEAD$OWN/head/keys/mpi.pub")" "$root/home/mpi/.ssh/authorized_keys"
    } || broken "a false success: $1 is called ready, and is not"
}

# Large enough for the relay, with a small file beside it.
before_copy() {
    mkdir -p "$HEAD/work/load"
    head -c 4M /dev/urandom >"$HEAD/work/load/large"
    echo "$round" >"$HEAD/work/load/small"
    fingerprints "$HEAD/work/load" >>"$WORK/versions"
}

start_copy() { start_operation beo copy -a --json load /srv/; }

fingerprints() { (cd "$1" 2>/dev/null && cksum large small) || true; }

after_copy() {
    local node held sent well
    check_claims_match_status
    sent=$(fingerprints "$HEAD/work/load") well=" $(claimed | xargs) "
    for node in "${nodes[@]}"; do
        held=$(fingerprints "$LAB/$node/root/srv/load")
        [[ $well != *" $node "* || $held == "$sent" ]] || broken "a false success: $node lacks the files"
        [[ -z $held ]] || ! grep -qvxFf "$WORK/versions" <<<"$held" || broken "a half-written file on $node: $held"
    done
}

before_run() {
    ranks=$((count < 8 ? count - 1 : 8))
    rm -f "$HEAD"/work/out.*
    [[ -x $HEAD/work/job ]] || on head "cd /work && $OWN/stacks/openmpi/bin/mpicc -o job job.c"
}

start_run() { start_operation beo run --per-node 1 -n "$ranks" --output 'out.*' ./job; }

after_run() {
    ((result == 0)) || return 0
    [[ $(cat "$HEAD"/work/out.* | uniq -c | xargs) == "$ranks $((ranks * (ranks - 1) / 2))" ]] ||
        broken "a false success: the job's outputs are $(cd "$HEAD/work" && grep '' out.* | xargs)"
}

before_monitor() { :; }

# A refusal is a right answer too, while the monitor is away; a crash or a hang is not.
start_monitor() {
    start_operation sh -c 'for turn in 1 2 3 4; do
        for words in status "history --since 1m" "top --once n1" "monitor flush"; do
            beo $words >/dev/null || [ $? = 1 ] || exit 70
        done
        sleep 0.5
    done'
}

after_monitor() { :; }
