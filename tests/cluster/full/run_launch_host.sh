#!/bin/bash
# beo run from a head of another release, where a node compiles and launches.
. "$(dirname "$0")/../lib.sh"

lab_up 2 --mpi nodes --packages n1=libopenmpi-dev,gcc,g++,gfortran
sed -i 's/^VERSION_ID=.*/VERSION_ID="99"/' "$(lab root head)/usr/lib/os-release"
on head beo bootstrap --yes 'n[1-2]' >"$WORK/bootstrap" 2>&1 || fail "$(<"$WORK/bootstrap")"

is_clean() { [[ -z $(on "$1" 'grep -lszx "98[7]" /proc/[0-9]*/cmdline; ls /var/tmp | grep beo-run || :') ]]; }

test_a_source_is_compiled_there_with_its_headers() {
    on head 'cd && echo "#define GREETING" >own.h && { echo "#include \"own.h\"" && cat; } >pi.c' \
        <"$TOP/templates/examples/pi.c"
    run on head 'cd && beo run --per-node 1 pi.c'
    assert_status 0
    assert_out_has 'computed by 2 ranks on 2 nodes: n1 n2'
    run on head 'cd && echo oops >bad.c && beo run bad.c'
    assert_status 2
    assert_err_has oops
    assert is_clean n1
}

test_order_environment_stdin_and_status_pass_through() {
    run on head 'seq 500000 | WORD="a  \$b" beo run -q -w n2,n1 --per-node 1 \
        -n 1 sh -c "echo \$(hostname) \$(wc -l) \"\$WORD\"" : -n 1 true'
    assert_status 0
    assert_out 'n2 500000 a  $b'
    run on head beo run -w n2 -n 1 sh -c 'exit 7'
    assert_status 7
}

test_ctrl_c_leaves_nothing() {
    on head 'echo $$ >/tmp/pid; exec beo run --per-node 1 sleep 987' >"$WORK/job" 2>&1 &
    wait_until 30 on n2 'grep -qszx "98[7]" /proc/[0-9]*/cmdline'
    on head 'kill -INT $(cat /tmp/pid)'
    run wait $!
    assert_status 130
    assert is_clean n1
    assert is_clean n2
}

test_a_dead_launch_host_is_named() {
    lab stop n1
    run on head beo run -w n2 true
    assert_status 1
    assert_err_has 'n1, the launch host'
}

run_cases "$@"
