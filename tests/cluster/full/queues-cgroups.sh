#!/bin/bash
# Jobs are confined to their cores and memory. The node is a virtual machine, since a lab host may
# have no cgroup controllers.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../shared/guests.sh"
. "$(dirname "$0")/../shared/queues.sh"

lab_up 1 --systemd n1 --packages "n1=$GUEST_PACKAGES,systemd-timesyncd,slurmd,slurm-client,libpmix2" \
    --packages head=slurmctld,libpmix2
make_guest n1
boot n1 -smp 2
wait_until 900 on head ssh -o ConnectTimeout=20 n1 true
cluster_file <<<'nodes = "n1"; mpi = "none"; queues = "main";'

test_a_job_has_only_its_cores_and_its_memory() {
    run on head beo bootstrap --yes
    assert_status 0
    assert_out_lacks 'no cgroups'
    # Even a job that asks the kernel for both cores gets one.
    assert_eq "$(on mpi@head 'cd /tmp && srun -n 1 taskset -c 0,1 nproc')" 1
    assert_eq "$(on mpi@head 'cd /tmp && srun -c 2 taskset -c 0,1 nproc')" 2
    local take='dd if=/dev/zero of=/dev/null bs=120M count=1'
    assert on mpi@head "cd /tmp && srun --mem 250M $take"
    run on mpi@head "cd /tmp && srun --mem 50M $take"
    assert_err_has 'Out Of Memory'
}

run_cases "$@"
