#!/bin/bash
# The README's first command, in a lab of this file's own.
. "$(dirname "$0")/../lib.sh"

at_exit lab down

test_quickstart_computes_pi_and_shows_four_live_nodes() {
    run "$TOP/quickstart"
    assert_status 0
    assert_out_has 'pi is about 3.14159'
    assert_out_has 'on 4 nodes: n1 n2 n3 n4'
    assert_out_has '4/4 up'
}

test_a_second_run_uses_the_same_cluster() {
    run "$TOP/quickstart"
    assert_status 0
    assert_out_has 'already up'
    assert_out_has '4/4 up'
}

test_shell_and_down() {
    assert_eq "$("$TOP/quickstart" shell <<<hostname)" head
    assert "$TOP/quickstart" down
    assert_lacks "$(lab list)" "$BEO_LAB "
}

run_cases "$@"
