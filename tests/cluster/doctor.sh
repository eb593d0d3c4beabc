#!/bin/bash
# beo doctor, with several faults to a case. full/doctor.sh plants every fault alone.
. "$(dirname "$0")/lib.sh"
. "$TOP/tests/cluster/shared/doctor.sh"

lab_up 4 --mpi all
lab account all alice --uid 1500
nodes='n[1-4]' user=alice

test_a_healthy_cluster_that_beo_did_not_build_is_left_as_it_was() {
    local was
    was=$(snapshot)
    doctor
    healthy
    assert_json '.user == "alice" and (.mpi | startswith("Open MPI")) and (.nodes | length) == 5'
    unchanged "$was"
}

test_a_fault_hides_its_echoes_and_no_other_fault() {
    plant_no_key n1
    plant_no_library n2 libevent_core-2.1.so.7
    plant_firewall n3
    plant_skew n4
    plant_stray n4
    doctor
    finds login=n1 mpi-library=n2 firewall=n3 clock=n4 stray-ranks=n4
    evidence 'libevent_core-2.1.so.7 => not found'
    evidence 'ahead of'
    layers failed failed failed passed passed passed passed passed
}

test_the_text_has_folded_nodes_evidence_consequence_and_fix() {
    plant_docker0 n1
    plant_docker0 n2
    plant_small_shm n3
    plant_mtu n4 1400
    run on head beo doctor -w "$nodes" -l alice
    assert_status 1
    assert_out_matches '^n\[1-2\]: several nodes have the same address \[duplicate-address\]$'
    assert_out_matches '^  Evidence: +docker0 has 172.17.0.1'
    assert_out_matches '^  Consequence: .*first message'
    assert_out_matches '^  Fix: +Keep MPI on'
    assert_out_has '/dev/shm has 64M free'
    assert_out_has 'eth0 has MTU 1400, and the other nodes 1500'
    assert_out_matches '^3 findings, as alice'
}

test_a_hostfile_and_a_program_are_checked_too() {
    compile /opt/job
    spread /opt/job/prog n1 n2 n3
    on n2 'echo >>/opt/job/prog'
    on n4 rmdir /opt/job
    plant_other_build n1
    on head 'printf "n1:1\nn2:1\nn3:1\nn4:1\n" >/opt/job/hosts'
    before='cd /opt/job' doctor --hostfile hosts -n 5 --no-job ./prog
    finds hostfile=head slots=head workdir=n4 'program-missing=n[2,4]' mpi-version=n1
    evidence "hosts:1: 'n1:1' is Hydra's form"
    evidence '/opt/job/prog differs'
}

test_bad_usage_names_the_cause() {
    run on head beo doctor
    assert_status 2
    assert_err_has '-w SET or --hostfile'
    run on head beo doctor -w n1 ./nothing
    assert_status 2
    assert_err_has './nothing: No such file'
    run on head beo doctor -w n1 /etc/passwd
    assert_status 2
    assert_err_has 'not a program'
}

test_a_failed_proof_job_leads_to_the_diagnosis() {
    plant_no_library n2 libevent_core-2.1.so.7
    run on head beo bootstrap --yes "$nodes"
    assert_status 1
    assert_err_has 'n2: a library that MPI needs is missing [mpi-library]'
}

test_bootstrap_cures_what_is_said_to_be_its_fix() {
    user=mpi
    on head beo bootstrap --yes
    plant_no_key n1
    plant_no_head_name n2
    plant_hostname n4 n3
    doctor
    finds login=n1 unresolved-name=n2 name-clash=n4
    bootstrap_cures
}

test_a_failed_launch_leads_to_the_diagnosis() {
    edit head /opt/beo/default/known_hosts 'sed -i /^n2/d $f'
    run on head beo run -n 4 --per-node 1 hostname
    refute test "$status" = 0
    assert_err_has 'n2: the host key is unknown or has changed [host-key]'
    assert_err_has 'Run beo bootstrap'
}

test_a_program_that_fails_by_itself_gets_no_diagnosis() {
    run on head beo run -n 2 --per-node 1 sh -c 'exit 3'
    assert_status 3
    assert_err_lacks doctor
}

run_cases "$@"
