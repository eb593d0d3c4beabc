#!/bin/bash
# beo run --across, from the head to two clusters of two nodes that cannot reach each other. a, on
# n1 and n2, is the head's own, with Open MPI. b, behind n3, has MPICH from conda-forge, since
# Debian 12's hangs at its exit on several nodes.
. "$(dirname "$0")/../lib.sh"
if ! command -v micromamba >/dev/null; then
    test_across() { skip 'needs micromamba'; }
    run_cases
fi
lab_up 4 --mpi head,n1,n2 --packages n3=gcc,libc6-dev
on head beo --cluster a bootstrap --yes 'n[1-2]' >/dev/null 2>&1

micromamba create -q -y -p "$WORK/conda" --relocate-prefix /opt/mpich -c conda-forge mpich
lab account n3,n4 alice
on alice@n3 'ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/id_ed25519 && cat ~/.ssh/id_ed25519.pub' >"$WORK/key"
on alice@n3 'cat >~/.ssh/known_hosts' <"$(lab root head)/root/.ssh/known_hosts"
for node in n3 n4; do
    tar -cf - -C "$WORK/conda" . | on "$node" 'mkdir -p /opt/mpich && tar -xf - -C /opt/mpich'
    on "alice@$node" 'cat >>~/.ssh/authorized_keys' <"$WORK/key"
    grep -v '^127.0.1.1' "$(lab root head)/etc/hosts" | on "$node" 'cat >/etc/hosts'
done
on head 'cat >/etc/beo/b.cfg' <<'END'
head = { host = "alice@n3";
         setup = "export PATH=/opt/mpich/bin:$PATH MPICH_CC=gcc LD_RUN_PATH=/opt/mpich/lib MPIR_CVAR_ENABLE_HEAVY_YIELD=1"; };
nodes = "n[3-4]";
END
lab block head n4
A=n1,n2 B=n3,n4 FLAGS=(--per-node 1 --via-ssh)
. "$TOP/tests/cluster/shared/across.sh"

test_the_rules_of_mpi_hold_through_ssh() {
    run across check.c
    assert_status 0
    assert_eq "$(grep -c ' ok$' <<<"$out")" 10
}

test_an_abort_gives_its_status_and_cause() {
    run across act.c abort
    assert_err_matches '^beo: rank 3, on b: the mesh is'
    refute test "$status" = 0
}

test_each_cluster_gives_its_own_outputs() {
    run across --output rank-0 --output b:rank-3 act.c write
    assert_status 0
    assert_eq "$(on head 'cd /root; cat rank-*')" 03
}

test_it_can_be_detached() {
    local id
    id=$(across --detach examples/bridge-pi.c)
    on head beo jobs wait "$id"
    assert_has "$(on head beo jobs output "$id")" 'ranks 2-3: b, MPICH'
}

# ends_after STATUS COMMAND...
ends_after() {
    local began
    start_idle --quiet
    began=$SECONDS
    "${@:2}"
    finish_idle
    echo "# ended $((SECONDS - began)) s after: ${*:2}" >&3
    assert_status "$1"
}
exec 3>&1

signal_beo() { on head "kill -$1 \$(pgrep -of '^beo run --acros[s]')"; }

test_a_signal_ends_every_side() {
    ends_after 130 signal_beo TERM
    wait_until 30 nothing_runs_on "head,$A,$B"
    ends_after 137 signal_beo KILL
    wait_until 30 nothing_runs_on "head,$A,$B"
}

test_a_frozen_node_ends_every_side() {
    local node
    for node in n2 n4; do
        at_exit lab thaw "$node"
        ends_after 1 lab freeze "$node"
        assert_err_matches "lost rank 1|$node: no answer"
        lab thaw "$node"
        wait_until 30 nothing_runs_on "head,$A,$B"
    done
}

test_a_lost_head_ends_every_side() {
    at_exit lab start n3
    ends_after 1 lab stop n3
    wait_until 30 nothing_runs_on head,n1,n2,n4
}

run_cases "$@"
