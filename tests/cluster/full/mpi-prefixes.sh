#!/bin/bash
# Open MPI 5 and MPICH from conda-forge as prefix stacks, beside the distribution's Open MPI 4.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../shared/conda.sh"
lab_up 3 --mpi all --tools nodes
lab docker0 all
on head beo bootstrap --yes 'n[1-3]' >/dev/null

# assert_plain_use_works USER MACHINEFILE
assert_plain_use_works() {
    on "$1@head" 'cat >~/pi.c' <"$TOP/templates/examples/pi.c"
    run on "$1@head" bash -lc "mpicc pi.c -o pi && beo copy -a pi \$PWD/ &&
        timeout 100 mpirun -machinefile $2 -np 6 ./pi"
    assert_status 0
    assert_out_has 'computed by 6 ranks'
}

test_open_mpi_5() {
    conda_prefix 'openmpi=5' /opt/conda/ompi
    run on head beo mpi install --yes openmpi-5 --prefix /opt/conda/ompi
    assert_out_has 'passed on 3 nodes with openmpi-5 5.'
    on head beo mpi use openmpi-5
    assert_has "$(on mpi@head mpirun --version)" ') 5.'
    assert_plain_use_works mpi /opt/beo/default/machinefile
}

test_mpich() {
    conda_prefix mpich /opt/conda/mpich
    run on head beo mpi install --yes mpich-new --prefix /opt/conda/mpich
    assert_out_has 'passed on 3 nodes with mpich-new'
    on head beo mpi use mpich-new
    assert_matches "$(on n2 cat /opt/beo/default/machinefile)" '^n1:[0-9]+$'
    assert_plain_use_works mpi /opt/beo/default/machinefile
    assert on head beo doctor
}

test_run_picks_the_stack_that_a_program_is_linked_to() {
    command -v micromamba >/dev/null || skip 'needs micromamba'
    for stack in openmpi openmpi-5 mpich-new; do
        bin=$(on head beo mpi list --json | jq -r ".stacks[] | select(.name == \"$stack\") | .bin")
        run on mpi@head "$bin/mpicc pi.c -o pi && beo run --per-node 1 ./pi"
        assert_out_has 'computed by 3 ranks on 3 nodes'
    done
}

test_without_root_a_prefix_goes_under_the_home() {
    lab account all carol --uid 1700
    conda_prefix mpich /home/carol/mpich
    on head 'chown -R carol /home/carol'
    on carol@head 'mkdir -p .config/beo; cat >.config/beo/own.cfg' <<<'nodes = "n[1-3]";
        mpi = ( { name = "mpich-own"; prefix = "/home/carol/mpich"; } );'
    run on carol@head beo --cluster own bootstrap --yes
    assert_out_has 'passed on 3 nodes with mpich-own'
    run on carol@head beo --cluster own run --per-node 1 examples/pi.c
    assert_out_has 'computed by 3 ranks on 3 nodes'
    on carol@head beo --cluster own mpi use mpich-own
    assert_eq "$(on carol@head bash -lc 'command -v mpirun')" /home/carol/.beo/own/current/bin/mpirun
    assert on carol@head beo --cluster own remove -a
    refute on n1 'ls -d /home/carol/mpich || ls -d /home/carol/.beo'
}

run_cases "$@"
