# shellcheck shell=bash
# shellcheck disable=SC2154 # the parts of lab share its variables
# hosts.sh - one host's disk, power and processes.
#
# A host is an overlay mounted at $lab/HOST/root, and a cgroup that holds every
# process of it. Its namespaces last for one boot. The bridge lives in a network
# namespace of its own, $lab/switch, so the machine's network is never touched.

# No host may set the machine's clock or load a module.
confined=(setpriv --bounding-set '-sys_time,-sys_module,-sys_rawio,-wake_alarm')
clean_env=(env -i --default-signal PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin)

# Sets address and mac. The head is 10.77.0.1, n1 is 10.77.1.1, n251 is 10.77.2.1.
locate() {
    local high=0 low=1
    [[ $1 == head ]] || high=$(((${1#n} - 1) / 250 + 1)) low=$(((${1#n} - 1) % 250 + 1))
    address=10.77.$high.$low
    printf -v mac '02:00:0a:4d:%02x:%02x' "$high" "$low"
}

on_switch() { nsenter --net="$lab/switch" "$@"; }

populated() {
    local count
    [[ -d $1 ]] && read -r _ count <"$1/cgroup.events" && ((count))
}

running() { populated "$cgroup/$1"; }

# Sets pid to the host's init.
find_init() {
    running "$1" || die "$1 is stopped"
    read -r pid <"$lab/$1/pid"
}

# await SECONDS COMMAND...
await() {
    local end=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < end)) || return 1
        sleep 0.02
    done
}

emptied() { ! populated "$1"; }

remove_cgroups() {
    local group
    for group; do
        [[ ! -d $group ]] || echo 1 >"$group/cgroup.kill"
    done
    for group; do
        [[ -d $group ]] || continue
        await 120 emptied "$group" || die "processes in $group will not end"
        find "$group" -depth -type d -delete
    done
}

# make_disk HOST IMAGE [SIZE]
make_disk() {
    local host=$1 image=$2 size=${3:-} disk=$lab/$1/disk root=$lab/$1/root
    if [[ -n $size ]]; then
        mount -t tmpfs -o "size=$size,mode=755" disk "$disk"
        mkdir "$disk"/{upper,work}
    fi
    cached "host-$host" build_identity "$host"
    # volatile: or every unmount would sync the machine's whole file system.
    cd "$cache" || return
    mount --no-mtab --no-canonicalize -t overlay "$host" "$root" -o \
        "lowerdir=$lab/common:host-$host:$image,upperdir=$disk/upper,workdir=$disk/work,index=off,volatile"
    cd "$OLDPWD" || return
    printf '%s\n' >"$lab/$host/fstab" \
        "proc $root/proc proc nosuid,nodev,noexec" \
        "$root/proc/sys $root/proc/sys none bind,ro" \
        "$lab/$host/boot_id $root/proc/sys/kernel/random/boot_id none bind,ro" \
        "sys $root/sys sysfs ro,nosuid,nodev,noexec" \
        "cgroup $root/sys/fs/cgroup cgroup2 nosuid,nodev,noexec" \
        "dev $root/dev tmpfs mode=755,nosuid" \
        "pts $root/dev/pts devpts newinstance,ptmxmode=666,mode=620,gid=5,X-mount.mkdir" \
        "shm $root/dev/shm tmpfs mode=1777,nosuid,nodev,X-mount.mkdir" \
        "run $root/run tmpfs mode=755,nosuid,nodev"
}

# spawn HOST COMMAND... - starts a process that ends with the host.
spawn() {
    local host=$1
    shift
    (
        echo 0 >"$cgroup/$host/cgroup.procs"
        cd /
        # Or a host would hold its caller's locks and pipes for as long as it runs.
        for descriptor in /proc/self/fd/*; do
            descriptor=${descriptor##*/}
            ((descriptor <= 2)) || exec {descriptor}>&-
        done
        exec setsid --fork "${clean_env[@]}" "$@"
    ) </dev/null >>"$lab/$host/console" 2>&1
}

power_on() {
    local host=$1 uptime
    locate "$host"
    : >"$lab/$host/pid"
    read -r uptime _ </proc/uptime
    spawn "$host" unshare --net --mount --uts --ipc --pid --cgroup --time --boottime "-${uptime%.*}" \
        --fork "${confined[@]}" "$here/boot" "$lab" "$host" "$address" "$mac"
}

booted() {
    local host=$1 pid sign=sshd.pid
    running "$host" || die "$host did not boot: $(tail -n 5 "$lab/$host/console")"
    [[ $host != head || -e $lab/head/root/usr/local/lib/lab/systemd ]] || sign=booted
    read -r pid <"$lab/$host/pid" &&
        [[ /proc/$pid/root -ef $lab/$host/root && -e /proc/$pid/root/run/$sign ]]
}

start_hosts() {
    local host stopped=()
    for host; do
        running "$host" || stopped+=("$host")
    done
    ((${#stopped[@]})) || return 0
    power_off "${stopped[@]}"
    mkdir -p "${stopped[@]/#/$cgroup/}"
    in_parallel power_on "${stopped[@]}"
    for host in "${stopped[@]}"; do
        await 180 booted "$host" || die "$host did not boot in time: see $lab/$host/console"
        [[ $host != head ]] || relay_mirrors
    done
    printf 'link set %s master br0 up\n' "${stopped[@]}" | on_switch ip -batch -
}

# The cable goes first, so that peers hear nothing, as in a power cut.
power_off() {
    local host used=()
    for host; do
        [[ ! -d $cgroup/$host ]] || used+=("$host")
    done
    ((${#used[@]})) || return 0
    # A host that halted itself has no link left.
    printf 'link delete %s\n' "${used[@]}" | on_switch ip -force -batch - 2>/dev/null || true
    remove_cgroups "${used[@]/#/$cgroup/}"
}

# The head has no route out. It finds each mirror on its own loopback, where a
# relay connects to that one host and port from the machine's network.
relay_mirrors() {
    local here_address target port
    find_init head
    while read -r here_address target port; do
        [[ $here_address == 127.* ]] || nsenter -t "$pid" --net ip address replace "$here_address/32" dev lo
        spawn head nsenter -t "$pid" --net socat \
            "TCP-LISTEN:$port,bind=$here_address,fork,reuseaddr,backlog=64" \
            "EXEC:nsenter --net=$lab/outside socat -b 262144 -t 60 - TCP\\:$target\\:$port,nofork"
    done <"$lab/mirrors"
    await 60 relays_listen || die "the relay to the mirror did not start: see $lab/head/console"
}

relays_listen() {
    (($(nsenter -t "$pid" --net ss -Htlnp | grep -c socat) >= $(wc -l <"$lab/mirrors")))
}

# enter HOST USER COMMAND... - replaces this process.
enter() {
    local host=$1 user=$2 name passed=()
    shift 2
    find_init "$host"
    for name in TERM ASAN_OPTIONS UBSAN_OPTIONS LSAN_OPTIONS; do
        [[ ! -v $name ]] || passed+=("$name=${!name}")
    done
    echo 0 >"$cgroup/$host/cgroup.procs"
    exec "${clean_env[@]}" LANG=C.UTF-8 "${passed[@]}" nsenter -t "$pid" --all \
        "${confined[@]}" /usr/local/lib/lab/enter "$user" "$@"
}
