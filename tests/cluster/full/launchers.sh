#!/bin/bash
# Each dialect, given to the real launcher that the distribution packages for it.
. "$(dirname "$0")/../lib.sh"

lab_up 2 --packages all=openmpi-bin,mpich,lam-runtime,slurmctld,slurmd,slurm-client,munge
lab account all user
on head "sed -i 's/^127.0.1.1/$(lab address head)/' /etc/hosts"
for node in n1 n2; do on $node 'cat >/etc/hosts' <"$(lab root head)/etc/hosts"; done
# The cluster was never bootstrapped, so beo asks the nodes by SSH.
on user@head 'cd && mkdir -p .config/beo && echo "nodes = ({ hosts = \"n[1-2]\"; });" >.config/beo/default.cfg'

# launches FORMAT 'FLAGS FOR BEO' 'LAUNCHER' RANK_VARIABLE 'NODE OF EACH RANK'
launches() {
    run on user@head "cd && beo machinefile -w n2,n1 --per-node 2 --format $1 $2 -o hosts &&
        $3 sh -c 'echo \$$4 \$(hostname)'"
    assert_status 0
    assert_eq "$(sort -n <<<"$out" | cut -d ' ' -f 2 | paste -sd ' ')" "$5"
}

block='n2 n2 n1 n1' dealt='n2 n1 n2 n1'

test_open_mpi() {
    local mpirun='mpirun.openmpi --bind-to none -machinefile hosts' rank=OMPI_COMM_WORLD_RANK
    launches openmpi '' "$mpirun" "$rank" "$block"
    launches openmpi '--order round-robin' "$mpirun --map-by seq -n 4" "$rank" "$dealt"
    launches pbs '' "$mpirun" "$rank" "$block"
    launches plain '' "$mpirun --map-by node -n 2" "$rank" 'n2 n1'
    launches rankfile '--order round-robin' 'mpirun.openmpi --oversubscribe --rankfile hosts' "$rank" "$dealt"
}

test_mpich() {
    launches mpich '' 'mpirun.mpich -f hosts -n 4' PMI_RANK "$block"
    launches mpich '--order round-robin' 'mpirun.mpich -f hosts -n 4' PMI_RANK "$dealt"
    launches mpich1 '' 'mpirun.mpich -f hosts -n 4' PMI_RANK "$block"
}

test_lam() {
    run on user@head 'cd && { echo head schedule=no && beo machinefile --per-node 2 --format lam; } >schema &&
        LAMRSH=ssh lamboot -H schema && lamnodes && lamhalt -H'
    assert_status 0
    assert_out_matches '^n1\s+n1:2:'
    assert_out_matches '^n2\s+n2:2:'
}

test_slurm() {
    local host
    head -c 64 /dev/urandom >"$WORK/munge.key"
    for host in head n1 n2; do
        on "$host" 'cat >/etc/munge/munge.key' <"$WORK/munge.key"
        on "$host" 'cat >/etc/slurm/slurm.conf; echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
            service munge start' <<END
ClusterName=lab
SlurmctldHost=head
StateSaveLocation=/var/tmp
SlurmdSpoolDir=/var/tmp/slurmd
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
NodeName=n[1-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
    done
    on head slurmctld
    on n1 slurmd
    on n2 slurmd
    wait_until 30 on head 'sinfo -h -t idle -o %D | grep -qx 2'
    launches slurm '--order round-robin' 'SLURM_HOSTFILE=hosts srun -m arbitrary -n 4' SLURM_PROCID "$dealt"
}

run_cases "$@"
