#!/bin/bash
# ScaLAPACK and PETSc as one word each.
. "$(dirname "$0")/../lib.sh"
lab_up 2 --mpi all

test_each_is_installed_and_proved_by_a_solve() {
    on head 'mkdir -p /etc/beo; cat >/etc/beo/default.cfg' <<<'nodes = "n[1-2]"; packages = ["ScaLAPACK", "petsc"];'
    run on head beo bootstrap --yes
    assert_status 0
    refute on n1 'command -v gcc'
    for library in scalapack petsc; do
        run on mpi@head mpirun -H n1,n2 "/opt/beo/default/stacks/openmpi/$library"
        assert_out 'passed on 2 ranks'
    done
    run on head beo bootstrap
    assert_out_has 'Nothing to change'
}

test_a_broken_library_fails_the_proof() {
    on n2 'rm /usr/lib/*/libscalapack-openmpi.so.*'
    run on head beo bootstrap
    assert_status 1
    assert_err_has 'the scalapack job of openmpi failed'
}

run_cases "$@"
