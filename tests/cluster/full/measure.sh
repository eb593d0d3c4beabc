#!/bin/bash
# The profiler under MPICH, and HPL's power. One node, since Debian's MPICH may hang across two.
. "$(dirname "$0")/../lib.sh"

lab_up 1 --mpi all --packages n1=hpcc --packages all=mpich --packages head=libmpich-dev
on head beo bootstrap --yes n1 >"$WORK/bootstrap" 2>&1 || fail "$(<"$WORK/bootstrap")"
# beo would build MPICH from source, so the packaged one is entered by hand.
on head 'mkdir /opt/mpich && cd /var/lib/beo/default &&
    for tool in mpirun mpicc mpif90; do
        printf "#!/bin/sh\nexec %s.mpich \"\$@\"\n" $tool >/opt/mpich/$tool && chmod 755 /opt/mpich/$tool
    done &&
    jq ".stacks += [{name: \"mpich\", kind: \"mpich\", bin: \"/opt/mpich\"}]" inventory.json >new &&
    mv new inventory.json'
tar -C "$TOP/tests/data/measure" -c . | on head 'tar -C /root -x'

test_mpich_in_c_and_in_each_fortran_binding() {
    local program
    for program in 'lopsided.c 1 5' '--compile-flags=-D'{HEADER,MODULE,F08}' lopsided.F90'; do
        run on head "cd /root && beo run -q --json --profile --timeout 60 --mpi mpich -n 2 $program"
        assert_status 0
        out=$(grep '^{"profile"' <<<"$err")
        assert_json '.profile.calls | map({(.name): .count}) | add == {MPI_Allreduce: 10, MPI_Barrier: 2}'
    done
}

has_power() { on head beo status --json | jq -e '.nodes[0].power_watts > 0'; }

# The agent reads a made-up RAPL counter that rises by 50 joules a second.
test_hpl_per_watt() {
    on n1 'zone=/made-up/sys/class/powercap/intel-rapl:0
        mkdir -p $zone && ln -s /proc /made-up/proc && cd $zone
        echo package-0 >name; echo 999999999999999 >max_energy_range_uj; echo 1 >energy_uj
        while IFS=". " read -r whole part _ </proc/uptime; do
            echo $((whole * 50000000 + (1$part - 100) * 500000)) 1<>energy_uj
            sleep 0.05
        done >/dev/null 2>&1 &
        cd "$(dirname "$(find /opt/beo -name agent.conf)")" && ./beo-agent stop --pid-file agent.pid
        ./beo-agent run --config "$PWD/agent.conf" --root /made-up --daemon --pid-file "$PWD/agent.pid"'
    wait_until 30 has_power
    run on head beo bench hpl --json --per-node 1 --time 1s --size 3200
    assert_status 0
    jq -e '.time_s >= 4' <<<"$out" >/dev/null || skip "the solve was too short for the monitor"
    assert_json '(.power_watts - 50 | fabs) < 10 and
        (.gflop_per_s_per_watt * .power_watts - .gflop_per_s | fabs) < 1e-6'
}

run_cases "$@"
