#!/bin/bash
# A remote cluster that beo built. Its head is the lab's, which alice reaches by SSH as the job user.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/cluster/shared/queues.sh"
. "$TOP/tests/cluster/shared/remote.sh"

slurm_lab 2
on head beo bootstrap --yes 'n[1-2]' >"$WORK/bootstrap" 2>&1 || fail "$(<"$WORK/bootstrap")"
lab account head alice --no-key
on alice@head 'ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/id_ed25519 && cat ~/.ssh/id_ed25519.pub' |
    on mpi@head 'cat >>~/.ssh/authorized_keys'
on head 'pgrep -x sshd >/dev/null || { mkdir -p /run/sshd && /usr/sbin/sshd; }'
remote_file lab 'head = "mpi@localhost"; ssh = { accept_new = true; };'

test_status_top_and_history_are_the_monitors() {
    wait_until 60 on alice@head 'beo --cluster lab status --json | jq -e ".nodes[1].cpu_percent"'
    at 'beo --cluster lab status --json'
    assert_json '.source == "monitor" and [.nodes[] | .name, .state] == ["n1", "up", "n2", "up"]'
    at 'beo top --all-clusters --once'
    assert_out_matches 'lab/n2 +up +[0-9]+%'
    assert_out_matches 'default/n2 +up +[0-9]+%'
    at 'beo --cluster lab history -w n2 --since 1m --metric load1'
    assert_status 0
    assert_out_matches '^[0-9]+,n2,[0-9]'
}

test_run_uses_its_stack_and_its_keys() {
    at 'beo --cluster lab run --per-node 1 --profile examples/pi.c && test -s beo-profile.json'
    assert_status 0
    assert_out_has '2 ranks on 2 nodes: n1 n2'
    at 'id=$(beo --cluster lab exec -a --detach id -un) && beo --cluster lab jobs wait "$id" &&
        beo --cluster lab jobs output -b "$id"'
    assert_out_has 'n[1-2]'
    assert_out_matches '^mpi$'
}

test_a_dead_node_is_left_out_and_its_outputs_wait() {
    at 'beo --cluster lab run --detach --per-node 1 -o "out.*" sh -c "hostname >out.\$(hostname)"'
    local id=$out
    wait_until 60 on n2 'ls /var/tmp/beo-run-*/work/out.n2'
    wait_until 60 on head '! pgrep -u mpi -f "job.sh [s]upervise"'
    lab stop n2
    at "beo --cluster lab jobs wait $id; echo \$?; ls"
    assert_out $'1\nout.n1'
    assert_err_has 'n2: from the head: '
    wait_until 60 on alice@head 'beo --cluster lab machinefile 2>&1 | grep "left out n2: down"'
    lab start n2
    at "beo --cluster lab jobs wait $id && cat beo-results-*/out.n2"
    assert_out n2
}

test_without_its_monitor_the_head_is_shown() {
    on head beo monitor stop
    at 'beo --cluster lab status --json'
    assert_json '.source == "host" and .nodes[0].name == "head"'
}

test_with_queues_the_job_goes_through_them() {
    on head 'echo "queues = ( { name = \"short\"; } );" >>/etc/beo/default.cfg && beo bootstrap --yes'
    at 'beo --cluster lab run -n 2 --per-node 1 --queue short --wait examples/pi.c'
    assert_status 0
    assert_out_has '2 ranks on 2 nodes: n1 n2'
    assert_err_has 'through Slurm on head'
}

run_cases "$@"
