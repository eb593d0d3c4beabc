#!/bin/bash
# The practice cluster is what the other tests take it to be.
. "$(dirname "$0")/lib.sh"

lab_up 3 --tools n2 --systemd n2 --disk n3=4M

reaches() { on "$1" timeout "${3:-60}" bash -c "exec 3<>/dev/tcp/$(lab address "$2")/22"; }

test_nodes_are_bare() {
    run on head ssh n1 'hostname; command -v python3 sudo mpirun; tail -n +2 /proc/net/route | cut -f 2'
    assert_out $'n1\n00004D0A'
    refute on n1 getent hosts n2
}

test_run_passes_input_user_and_status() {
    lab account head,n1 alice
    run on alice@head 'ssh n1 "id -un; cat"; exit 7' <<<hello
    assert_status 7
    assert_out $'alice\nhello'
}

test_sudo_asks_for_the_password() {
    lab account n2 admin --sudo --password 'two words'
    refute on admin@n2 sudo -n true
    assert_eq "$(on admin@n2 sudo -S id -u <<<'two words')" 0
}

test_head_reaches_the_mirror_and_has_no_route_out() {
    on head 'cd /tmp && apt-get download hostname && test -s hostname_*.deb'
    assert_eq "$(on head ip route show default)" ''
}

test_no_host_may_set_the_clock() {
    run on head ssh n1 setpriv --dump
    assert_out_has sys_admin
    assert_out_lacks sys_time
}

test_reboot_keeps_the_disk_and_starts_services() {
    local before
    before=$(on n2 cat /proc/sys/kernel/random/boot_id)
    echo '@reboot root touch /run/by-cron' >"$(lab root n2)/etc/cron.d/mark"
    lab reboot n2,head
    refute test "$before" = "$(on head ssh n2 cat /proc/sys/kernel/random/boot_id)"
    wait_until 60 on n2 'systemctl is-system-running && test -e /run/by-cron'
}

test_faults_cut_a_node_off_until_undone() {
    lab stop n1
    refute reaches head n1 0.5
    lab start n1
    lab partition n1,n2
    refute reaches head n1 0.5
    assert reaches n2 n1
    lab heal n1,n2
    lab block n1 n2
    refute reaches n2 n1 0.5
    assert reaches head n1
    lab heal n1
    assert reaches n2 n1
    lab freeze n1
    refute on head ssh -o ConnectTimeout=1 n1 true
    lab thaw n1
    assert on head ssh n1 true
}

test_cap_and_docker0() {
    lab cap n1 10mbit
    assert_has "$(lab net n1 tc qdisc show dev eth0)" 'rate 10Mbit'
    lab cap n1 off
    assert_lacks "$(lab net n1 tc qdisc show dev eth0)" rate
    lab docker0 n1
    assert_has "$(lab net n1 ip address show docker0)" 172.17.0.1/16
}

test_only_small_disks_fill() {
    lab fill n3 /
    run on n3 cp /bin/bash /opt
    assert_err_has 'No space left'
    lab unfill n3 /
    assert on n3 cp /bin/bash /opt
    refute lab fill n1 /tmp
    lab disk n1 /etc/ssh 2M
    lab fill n1 /etc/ssh
    assert on n1 test -s /etc/ssh/sshd_config
    refute on n1 cp /bin/bash /etc/ssh
}

test_a_second_lab_is_apart_and_leaves_nothing() {
    local other=$BEO_LAB-other root pid
    at_exit lab -n "$other" down
    lab -n "$other" up 1
    refute lab -n "$other" up 1
    lab -n "$other" run head ssh n1 touch /mark
    refute on n1 test -e /mark
    root=$(lab -n "$other" root n1) pid=$(lab -n "$other" pid n1)
    lab -n "$other" down
    refute test -e "${root%/*/*}"
    refute test -e "/proc/$pid/root/mark"
    refute grep -q "$other" /proc/self/mountinfo
    assert on head ssh n1 true
}

run_cases "$@"
