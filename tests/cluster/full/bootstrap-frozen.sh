#!/bin/bash
# Bootstrap tells a frozen node from one whose step is merely long and silent.
. "$(dirname "$0")/../lib.sh"
lab_up 2 --tools nodes

test_a_frozen_node_is_given_up_and_a_silent_one_is_not() {
    on head beo bootstrap --yes --mpi none 'n[1-2]'
    for node in n1 n2; do
        on "$node" 'rm /etc/cron.d/beo-agent-default; exec 9>>/opt/beo/default/lock; flock 9
            sleep 900 >/dev/null 2>&1 &'
    done
    on head timeout 600 beo bootstrap >"$WORK/said" 2>&1 &
    for node in n1 n2; do wait_until 60 on "$node" pgrep -x flock; done
    lab freeze n2
    sleep 80 # the time that passes is what is being tested
    on n1 'kill "$(pgrep -fx "sleep 900")"'
    run wait $!
    assert_status 1
    assert_matches "$(<"$WORK/said")" '^beo: n2: .*no answer for a minute'
    assert_has "$(<"$WORK/said")" 'Ready: n1,'
}

run_cases "$@"
