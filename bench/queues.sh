#!/bin/bash
# Four bare nodes to a finished sbatch MPI job: beo against Ansible with apt-cacher-ng. Both heads
# already hold their own packages, and neither has downloaded the nodes'.
. "$(dirname "$0")/lib.sh"
. "$TOP/bench/ansible/lib.sh"

fresh_lab() { lab_up 4 --mpi head --packages head=ansible-core,apt-cacher-ng,slurmctld; }

assert_job_finished() {
    on head squeue -h -t COMPLETED -o %D | grep -qx 4 || fail "$1 finished no job on four nodes"
}

fresh_lab
on head 'mkdir -p /etc/beo && echo "nodes = \"n[1-4]\"; queues = \"main\";" >/etc/beo/default.cfg'
beo=$(seconds_on head 1 'beo bootstrap --yes')
beo_cpu=$(lab cpu all)e-6
assert_job_finished beo

fresh_lab
prepare_ansible
ansible=$(seconds_on head 1 'cd /srv/ansible && ansible-playbook queues.yml')
ansible_cpu=$(lab cpu all)e-6
assert_job_finished Ansible

row '4 bare nodes to a finished sbatch job' s "$beo" 'Ansible + apt-cacher-ng' "$ansible" 2
row '4 bare nodes to a finished sbatch job, CPU of all five hosts' s "$beo_cpu" \
    'Ansible + apt-cacher-ng' "$ansible_cpu"
