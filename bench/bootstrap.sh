#!/bin/bash
# Four bare nodes to a proven MPI cluster, and the same command again with
# nothing to do: beo against Ansible with apt-cacher-ng. Both heads already hold
# Open MPI and compilers, and neither has downloaded the nodes' packages.
. "$(dirname "$0")/lib.sh"
. "$TOP/bench/ansible/lib.sh"

reruns=3
! $quick || reruns=1

fresh_lab() { lab_up 4 --mpi head --packages head=ansible-core,apt-cacher-ng; }

lab_cpu_seconds() { echo "$(lab cpu all)e-6"; }

assert_cluster_works() {
    local node
    for node in n1 n2 n3 n4; do
        on "$node" 'test -x /usr/bin/orted -o -x /usr/bin/prted && id mpi && pgrep -x beo-agent' >/dev/null ||
            fail "$1 left $node unfinished"
    done
}

fresh_lab
bootstrap="beo bootstrap --yes 'n[1-4]'"
beo_first=$(seconds_on head 1 "$bootstrap")
beo_cpu=$(lab_cpu_seconds)
assert_cluster_works beo
beo_again=$(seconds_on head "$reruns" "$bootstrap")

fresh_lab
prepare_ansible
playbook='cd /srv/ansible && ansible-playbook cluster.yml'
ansible_first=$(seconds_on head 1 "$playbook")
ansible_cpu=$(lab_cpu_seconds)
assert_cluster_works Ansible
ansible_again=$(seconds_on head "$reruns" "$playbook")

row 'bootstrap 4 bare nodes' s "$beo_first" 'Ansible + apt-cacher-ng' "$ansible_first" 2
row 'bootstrap 4 bare nodes, CPU of all five hosts' s "$beo_cpu" 'Ansible + apt-cacher-ng' "$ansible_cpu"
row 'bootstrap 4 nodes again, nothing to do' s "$beo_again" Ansible "$ansible_again" 5
