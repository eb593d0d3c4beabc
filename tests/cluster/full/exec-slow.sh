#!/bin/bash
# beo exec where it takes time: other shells, gigabytes, idle sessions, and nodes that go silent.
. "$(dirname "$0")/../lib.sh"

lab_up 2 --tools nodes --packages n1=tcsh,fish,zsh,busybox
HEAD=$(lab root head)

is_sleeping() { on "$1" pgrep -f "^sleep $2\$"; }

test_any_login_shell() {
    for shell in tcsh fish zsh dash; do
        lab account n1 "$shell-user" --sudo-nopasswd
        on n1 usermod -s "/usr/bin/$shell" "$shell-user"
        run on head beo exec -w "$shell-user@n1" -S 'echo $SHELL; exit 3'
        assert_status 3
        assert_out "n1: /usr/bin/$shell"
        assert_err 'beo: n1: exited with exit code 3'
        run on head beo exec -w "$shell-user@n1" --sudo whoami
        assert_out 'n1: root'
        run on head beo exec -w "$shell-user@n1" -u 1 sleep 201
        assert_err 'beo: n1: command timeout'
        refute is_sleeping n1 201
    done
}

test_busybox_as_sh() {
    on n1 ln -sf busybox /usr/bin/sh
    at_exit on n1 ln -sf dash /usr/bin/sh
    run on head beo exec -w dash-user@n1 --sudo -u 1.5 'sleep 202 & sleep 202'
    assert_err 'beo: n1: command timeout'
    run on head 'id=$(beo exec -w n1 --detach "echo begun; sleep 202")
        until beo jobs output "$id" | grep begun; do :; done; beo jobs cancel "$id"; beo jobs wait "$id"'
    assert_err_has 'n1: cancelled'
    refute is_sleeping n1 202
}

test_gigabytes_into_a_slow_pipe() {
    run on head 'beo exec -n -w "n[1-2]" "yes \$(seq 300) | head -c 600M; head -c 500M /dev/zero" |
        { head -c 2000M >/dev/null; awk "/VmHWM/ { print \$2 }" "/proc/$(pgrep -x beo)/status"; cat >/dev/null; }
        exit "${PIPESTATUS[0]}"'
    assert_status 0
    assert test "$out" -lt 400000 # a sanitizer keeps 256 MB of freed memory
}

test_idle_sessions_answer_the_server() {
    printf 'Port 2200\nPidFile /run/other.pid\nClientAliveInterval 1\nClientAliveCountMax 2\n' \
        >"$(lab root n1)/etc/ssh/other"
    on n1 /usr/sbin/sshd -f /etc/ssh/other
    wait_until 20 on n1 test -s /run/other.pid
    echo 'Port 2200' >"$HEAD/tmp/config"
    # The time that passes is what is being tested.
    run on head '{ echo "echo \$SSH_CLIENT"; sleep 6; echo "echo \$SSH_CLIENT"; } | beo exec -F /tmp/config -w n1'
    assert_eq "$(uniq -c <<<"$out" | awk '{ print $1 }')" 2
    run on head 'beo exec -n -F /tmp/config -N -w n1 head -c 50M /dev/zero | { sleep 6; wc -c; }'
    assert_out 52428800
}

test_a_frozen_node_does_not_hold_up_a_timeout() {
    on head beo exec -w n2 -u 3 sleep 203 2>"$WORK/said" &
    wait_until 30 on n2 pgrep -x timeout
    lab freeze n2
    wait $! || true
    lab thaw n2
    assert_has "$(<"$WORK/said")" 'command timeout; could not make sure that it has stopped'
    wait_until 30 refute_quietly is_sleeping n2 203
}

refute_quietly() { ! "$@"; }

test_a_cut_cable_is_lost_and_the_node_keeps_the_deadline() {
    on head beo exec -w n1 --json sleep 204 >"$WORK/report" &
    local watched=$!
    on head beo exec -w n2 -u 5 sleep 205 2>/dev/null &
    wait_until 30 is_sleeping n1 204
    wait_until 30 on n1 pgrep -x sh
    wait_until 30 on n2 pgrep -x timeout
    lab partition nodes
    wait_until 60 refute_quietly is_sleeping n2 205
    refute wait "$watched"
    run cat "$WORK/report"
    assert_json '.nodes[0].outcome == "lost"'
    lab heal nodes
    wait_until 300 refute_quietly is_sleeping n1 204
}

run_cases "$@"
