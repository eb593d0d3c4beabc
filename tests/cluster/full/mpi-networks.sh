#!/bin/bash
# Nodes with two networks or a fabric, a head that is a node, and nodes of another release.
. "$(dirname "$0")/../lib.sh"
lab_up 2 --mpi all --tools all

set_network() { on head "sed -i '/^network/d' /etc/beo/default.cfg; cat >>/etc/beo/default.cfg" <<<"network = { mpi = $1; };"; }
sent() { on n1 "sed 's/:/ /' /proc/net/dev | awk '\$1 == \"$1\" { print \$10 }'"; }

# Prints the megabytes that the proof job sends from n1 on each network.
traffic() {
    local first second
    first=$(sent eth0) second=$(sent fast0)
    on mpi@head mpirun -H n1,n2 /opt/beo/default/stacks/openmpi/proof n1 n2 >&2
    echo "$((($(sent eth0) - first) / 1000000)) $((($(sent fast0) - second) / 1000000))"
}

test_mpi_keeps_to_one_network_or_uses_both() {
    lab net n1 ip link add fast0 type veth peer name fast0 netns "$(lab pid n2)"
    for number in 1 2; do on "n$number" "ip address add 10.78.0.$number/24 dev fast0; ip link set fast0 up"; done
    on head beo bootstrap --yes 'n[1-2]'
    assert_eq "$(traffic)" '4 0'
    set_network '"10.78.0.0/24"'
    on head beo bootstrap --yes
    assert_eq "$(traffic)" '0 4'
    set_network '["10.77.0.0/16", "10.78.0.0/24"]'
    on head beo bootstrap --yes
    assert_matches "$(traffic)" '^[1-3] [1-3]$'
    set_network '"10.79.0.0/24"'
    run on head beo bootstrap --yes
    assert_err_has 'n2: has no address of its own in 10.79.0.0/24'
    set_network '"10.77.0.0/16"'
}

test_rdma_nodes_get_the_fabric_and_locked_memory() {
    for host in n1 n2; do
        on "$host" 'mkdir /tmp/class && cp -a /sys/class/net /tmp/class/ &&
            port=/tmp/class/infiniband/mlx5_0/ports/1 && mkdir -p $port &&
            echo "4: ACTIVE" >$port/state && echo InfiniBand >$port/link_layer &&
            mount --bind /tmp/class /sys/class'
        at_exit on "$host" umount /sys/class
    done
    assert on head beo bootstrap --yes
    assert on n1 grep -qx 'pml = ^v' /etc/openmpi/openmpi-mca-params.conf
    assert on n1 grep -qx 'mpi - memlock unlimited' /etc/security/limits.d/beo-default.conf
}

test_the_head_can_be_a_node_too() {
    on head 'mkdir -p /run/sshd; /usr/sbin/sshd; cat .ssh/id_ed25519.pub >>.ssh/authorized_keys'
    run on head beo bootstrap --yes --accept-new head
    assert_out_has 'passed on 3 nodes'
    run on head beo bootstrap
    assert_out_has 'Nothing to change'
    run on head beo run --per-node 1 examples/pi.c
    assert_out_has 'on 3 nodes'
    assert on head beo remove head
    run on head beo bootstrap
    assert_out_has 'Nothing to change'
}

test_bare_nodes_of_another_release_work_through_the_launch_host() {
    [[ $(on head '. /etc/os-release; echo $VERSION_CODENAME') == bookworm ]] || skip 'needs Debian 12'
    lab_up 2 --release nodes=trixie
    run on head beo bootstrap --yes 'n[1-2]'
    assert_out_has 'passed on 2 nodes with openmpi 5.'
    refute on head 'command -v mpirun'
    refute on n2 'command -v gcc'
    run on head beo run --per-node 1 examples/pi.c
    assert_out_has 'computed by 2 ranks on 2 nodes'
    assert_err_lacks deprecated
}

run_cases "$@"
