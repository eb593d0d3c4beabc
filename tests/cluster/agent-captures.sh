#!/bin/bash
# The collectors against captures of real machines' proc/ and sys/, which come from the test suites
# of hwloc, util-linux, procfs, node_exporter and gopsutil. They are not part of beo: this is skipped
# unless BEO_CAPTURES names a folder of NAME.tar.gz.
. "$(dirname "$0")/lib.sh"

captures=${BEO_CAPTURES:-$TOP/../shared/fixtures}

# look MODE NAME [OPTION...]
look() {
    [[ -d $captures ]] || skip 'no captures'
    [[ -d $WORK/$2 ]] || { mkdir "$WORK/$2" && tar -xzf "$captures/$2.tar.gz" -C "$WORK/$2"; }
    run beo-agent "$1" --root "$WORK/$2" "${@:3}"
    assert_status 0
}

# facts_are FILTER - for each line "NAME JSON" on stdin.
facts_are() {
    local name expected
    while read -r name expected; do
        look facts "$name"
        assert_eq "$(jq -c "$1" <<<"$out")" "$expected" "$name"
    done
}

test_topology() {
    facts_are '[.sockets, .cores, .threads]' <<END
xeon-mlx4 [2,16,16]
xeon-offline [2,17,17]
intel-hybrid [1,14,20]
kunpeng-arm [2,128,128]
power7 [64,64,256]
power9 [2,8,32]
kvm-guest [2,2,2]
epyc-7451 [2,48,96]
riscv [1,64,64]
meminfo-desktop [null,null,null]
stat-steal [null,null,4]
END
}

test_memory() {
    facts_are '[.mem_total_bytes, .mem_used_bytes]' <<END
xeon-mlx4 [33624072192,3333754880]
xeon-offline [134898769920,16188104704]
intel-hybrid [33269243904,3640291328]
kunpeng-arm [539679973376,50049015808]
power7 [526661844992,1938030592]
power9 [366758854656,12194611200]
kvm-guest [2101800960,558432256]
epyc-7451 [null,null]
riscv [null,null]
procfs [16042172416,472346624]
node-exporter [3831959552,1617138224]
meminfo-desktop [16502300672,5006942208]
stat-steal [null,null]
END
}

test_interfaces() {
    facts_are '[.interfaces[][]]' <<END
xeon-mlx4 ["eth0",8593754207,160674160,"eth1",0,0,"ib0",78713432,12276]
kvm-guest ["ens3",117328106837,53332574733]
procfs ["eth0",874354587,563352563]
node-exporter ["eth0",null,null]
END
}

test_disks() {
    facts_are .disks <<END
xeon-mlx4 ["sda"]
kvm-guest ["sr0","vda"]
END
}

test_infiniband() {
    facts_are '[.rdma[] | .device, .port, .rx_bytes, .tx_bytes]' <<END
xeon-mlx4 ["mlx4_0",1,22203184,32159632]
xeon-qib ["qib0",1,null,null]
procfs ["hfi1_0",1,1380366808104,1094233306172,"mlx4_0",1,8884894436,106036453180,"mlx4_0",2,9841747136,106161427560,"mlx5_0",1,72505381512,11523046035392]
node-exporter ["i40iw0",1,null,null,"mlx4_0",1,18527668,14933760,"mlx4_0",2,18527668,14933760]
END
}

test_sensors() {
    look sample procfs --interval 10ms --detail
    assert_json '.temperature_celsius == 49.925 and [.detail.sensors[].temperature_celsius] == [49.925, -44]'
    look sample node-exporter --interval 10ms --detail
    assert_json '.temperature_celsius == 55 and any(.detail.sensors[]; .temperature_celsius == 12.376)'
}

test_one_instant_gives_no_cpu_figure_on_any_machine() {
    local capture
    for capture in "$captures"/*.tar.gz; do
        look sample "$(basename "$capture" .tar.gz)" --interval 10ms --detail
        assert_json '.cpu_percent == null and .power_watts == null and (.net_rx_bytes_per_s // 0) == 0'
        assert_err ''
    done
}

run_cases "$@"
