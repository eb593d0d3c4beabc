# shellcheck shell=bash
# Virtual machines with the distribution's kernel. A guest's disk is a copy of a lab host that has
# systemd and $GUEST_PACKAGES, and it takes that host's place on the lab's network.
"$TOP/.ci/install" vm
KERNEL=linux-image-cloud-amd64
apt-cache show "$KERNEL" >/dev/null 2>&1 || KERNEL=linux-image-virtual
# shellcheck disable=SC2034 # for the tests
GUEST_PACKAGES=$KERNEL,initramfs-tools,udev

make_guest() {
    local host=$1 root
    root=$(lab root "$host")
    cp -L "$root/vmlinuz" "$root/initrd.img" "$WORK" 2>/dev/null ||
        cp -L "$root/boot/vmlinuz" "$root/boot/initrd.img" "$WORK"
    on "$host" "mkdir -p /etc/systemd/network; systemctl unmask --quiet systemd-networkd ssh
        systemctl enable --quiet systemd-networkd ssh
        printf '[Match]\nName=e*\n[Network]\nAddress=$(lab address "$host")/16\n' >/etc/systemd/network/lab.network
        sed -i '/^pool/d' /etc/chrony/chrony.conf 2>/dev/null || :"
    mke2fs -q -t ext4 -d "$root" "$WORK/$host.img" 2G >/dev/null
    lab net "$host" sh -c 'ip address flush dev eth0; ip tuntap add tap0 mode tap; ip link add wire type bridge
        for link in eth0 tap0; do ip link set $link master wire up; done; ip link set wire up'
    at_exit power_off "$host"
}

# boot HOST [QEMU_FLAG...]
boot() {
    local host=$1
    shift
    lab net "$host" qemu-system-x86_64 -m 512 -accel tcg -display none -daemonize \
        -pidfile "$WORK/$host.pid" -serial "file:$WORK/$host.console" -kernel "$WORK/vmlinuz" \
        -initrd "$WORK/initrd.img" -append 'root=/dev/vda rw console=ttyS0 quiet' \
        -drive "file=$WORK/$host.img,format=raw,if=virtio,cache=unsafe" -device virtio-rng-pci \
        -netdev tap,id=lab,ifname=tap0,script=no,downscript=no \
        -device "virtio-net-pci,netdev=lab,mac=52:54:00:00:00:0${host//[^0-9]/}$([[ $host != head ]] || echo 9)" "$@"
}
power_off() {
    [[ -s $WORK/$1.pid ]] || return 0
    local pid
    pid=$(<"$WORK/$1.pid")
    kill "$pid"
    while [[ -e /proc/$pid/fd/0 ]]; do sleep 0.1; done
}
