#!/bin/bash
# Queues under systemd, with a head that is a node, two users and two families of MPI: changes
# under a running job, reboots, a job that outlives max_time, and taking it all away.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../shared/conda.sh"
. "$(dirname "$0")/../shared/queues.sh"

slurm_lab 3 --systemd head,n1 --tools n2
on head 'cat .ssh/id_ed25519.pub >>.ssh/authorized_keys'
cp "$TOP/templates/examples/pi.c" "$(lab root head)/srv"
cluster_file <<'EOF'
users = ["mpi", "ann"];
nodes = ( "n[1-2]" );
EOF

bootstrap() {
    run on head beo bootstrap --yes "$@"
    assert_status 0
}

test_without_queues_no_slurm_runs_and_suggest_starts_it() {
    bootstrap
    refute on head test -e /etc/slurm/slurm.conf
    on head 'beo queues suggest >>/etc/beo/default.cfg'
    bootstrap
    assert_out_has 'The sbatch job passed in the queue main, on 2 nodes.'
    refute on head test -e /etc/slurm/slurmdbd.conf
}

test_a_job_outlives_new_nodes_a_database_and_a_shorter_limit() {
    local job
    job=$(submit -w n1 --wrap 'until [ -e /tmp/go ]; do sleep 0.2; done')
    wait_until 60 field_is "$job" JobState RUNNING
    edit_cluster_file '/name = "main"/c { name = "main"; max_running = 4; max_time = "1m"; }, "spare"'
    bootstrap --accept-new n3 head
    assert_out_has 'The sbatch job passed in the queue spare, on 3 nodes.'
    assert field_is "$job" JobState RUNNING
    assert_eq "$(on ann@head 'cd /tmp && srun -w n3,head uname -n' | sort | paste -s -d ' ')" 'head n3'

    # The limit holds for new jobs, while the old one runs on past it.
    local late
    late=$(submit -w n2 --wrap 'sleep 600')
    wait_until 240 field_is "$late" JobState TIMEOUT
    assert field_is "$job" JobState RUNNING
    on n1 touch /tmp/go
    wait_until 60 field_is "$job" JobState COMPLETED
    bootstrap --dry-run
    assert_out_has 'Nothing to change'
}

queue_is() { [[ $(on head sinfo -h -p "$1" -o %a) == "$2" ]]; }

test_a_queue_goes_once_its_jobs_have_ended() {
    local job changer
    job=$(submit -p spare -w n2 --wrap 'until [ -e /tmp/go ]; do sleep 0.2; done')
    edit_cluster_file 's/, "spare"//'
    on head beo bootstrap --yes >"$WORK/change" 2>&1 &
    changer=$!
    wait_until 120 queue_is spare drain
    on n2 touch /tmp/go
    wait "$changer" || fail "$(<"$WORK/change")"
    assert_has "$(on head sacct -n -X -j "$job" -o State)" COMPLETED
    assert queue_is spare ''
}

test_an_interrupted_removal_is_taken_back() {
    local job
    job=$(submit -w n3 --wrap 'sleep 600')
    wait_until 60 field_is "$job" JobState RUNNING
    run on head 'beo remove n3 & until sinfo -h -n n3 -o %T | grep -q draining; do sleep 0.1; done
        kill -TERM $!; wait $!'
    assert_err_has 'nothing was removed'
    cancel_all
    bootstrap
    assert_out_has 'let jobs run on n3 again'
}

runs_everywhere() { on mpi@head 'cd /tmp && srun --immediate=20 -w head,n1,n2 true'; }

test_all_comes_back_after_a_reboot() {
    lab reboot head,n1,n2
    wait_until 240 runs_everywhere
    bootstrap --dry-run
    assert_out_lacks slurm
}

test_each_program_gets_the_pmi_and_launcher_of_its_own_mpi() {
    conda_prefix mpich /opt/conda/mpich
    run on head beo mpi install --yes mpich-new --prefix /opt/conda/mpich
    assert_status 0
    assert_out_has 'The sbatch job passed in the queue main, on 4 nodes.'
    on head 'cd /srv && mpicc pi.c -o open && /opt/beo/default/stacks/mpich-new*/bin/mpicc pi.c -o hydra &&
        printf "#!/bin/sh\nexec /srv/hydra\n" >hidden && chmod +x hidden &&
        beo copy -a open hydra hidden /srv/' >/dev/null
    local program job
    for program in open hydra; do
        run on ann@head "cd /srv && srun -w n1,n2 ./$program && salloc -w n1,n2 -n 2 beo run -n 2 ./$program"
        assert_status 0
        assert_eq "$(grep -c 'by 2 ranks on 2 nodes' <<<"$out")" 2
        job=$(submit -w n1,n2 -o "/tmp/$program.out" --wrap "mpirun /srv/$program && srun /srv/$program")
        wait_until 90 field_is "$job" JobState COMPLETED
        assert_eq "$(on n1 grep -c 'by 2 ranks on 2 nodes' "/tmp/$program.out")" 2
    done
    run on ann@head 'cd /srv && salloc -w n1,n2 /opt/beo/default/stacks/mpich-new*/bin/mpirun ./hydra'
    assert_out_has 'by 2 ranks on 2 nodes'

    # Behind a script, its MPI cannot be seen. It must fail, and not run as two jobs of one rank.
    run on ann@head 'cd /srv && srun -w n1,n2 ./hidden'
    assert_out_lacks 'by 1 rank'
    assert_err_has 'Fatal error'
    run on ann@head 'cd /srv && srun --mpi=none -w n1,n2 ./hydra'
    assert_out_lacks 'by 1 rank'
    assert_err_has 'needs srun --mpi=pmi2'
    run on ann@head 'cd /srv && srun --mpi=pmi2 -w n1,n2 ./hidden'
    assert_out_has 'by 2 ranks on 2 nodes'
}

test_slurm_goes_with_the_last_queue() {
    edit_cluster_file '/^queues/,/^);/d'
    bootstrap
    local host
    for host in head n1 n2; do
        refute on "$host" 'test -e /etc/slurm/slurm.conf -o -L /usr/local/bin/srun ||
            grep -qsx -e slurmd -e slurmctld -e slurmdbd -e mariadbd /proc/*/comm'
    done
}

test_and_comes_back_with_a_new_one() {
    echo 'queues = "again";' >>"$(lab root head)/etc/beo/default.cfg"
    bootstrap
    assert_out_has 'The sbatch job passed in the queue again, on 4 nodes.'
}

run_cases "$@"
