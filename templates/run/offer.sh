#!/bin/sh
# What this node offers a job, as KEY=NUMBER lines. Each argument may be empty:
#   $1  count its sockets and cores
#   $2  watch its CPUs for a moment, and count its users
#   $3  the folder of beo-agent, to measure its speed

# Sets all, idle and cpus.
read_ticks() {
    cpus=0
    while read -r name user nice system resting waiting irq soft steal _; do
        case $name in
        cpu)
            idle=$((resting + waiting))
            all=$((idle + user + nice + system + irq + soft + steal))
            ;;
        cpu*) cpus=$((cpus + 1)) ;;
        *) break ;;
        esac
    done </proc/stat
}

distinct() { sort -u /sys/devices/system/cpu/cpu[0-9]*/topology/"$1" 2>/dev/null | wc -l; }

if [ -n "$1" ]; then
    read_ticks
    echo "threads=$cpus"
    echo "cores=$(distinct thread_siblings_list)"
    echo "sockets=$(distinct core_siblings_list)"
    echo "numa=$(cat /sys/devices/system/node/node[0-9]*/cpulist 2>/dev/null | grep -c .)"
fi

if [ -n "$2" ]; then
    logins=$(who) && echo "users=$(printf %s "$logins" | grep -c .)"
    read_ticks
    all_before=$all idle_before=$idle
    sleep 0.5
    read_ticks
    ticks=$((all - all_before))
    [ "$ticks" -le 0 ] || echo "busy_hundredths=$((100 * cpus * (ticks - idle + idle_before) / ticks))"
else
    # The load average remembers a job that has ended, and the run queue counts passers-by.
    IFS='./ ' read -r load _ _ _ _ _ running _ </proc/loadavg
    echo "busy_hundredths=$((100 * (running - 1 < load + 1 ? running - 1 : load)))"
fi

while read -r name size _; do
    [ "$name" != MemAvailable: ] || { echo "free_kb=$size" && break; }
done </proc/meminfo

[ -z "$3" ] || echo "speed=$("$3/beo-agent" speed)"
