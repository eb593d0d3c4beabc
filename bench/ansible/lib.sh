# shellcheck shell=bash
# What the benchmarks against Ansible share. Their head has ansible-core and apt-cacher-ng.

# Puts the playbooks in /srv/ansible on the head, and starts the package cache.
prepare_ansible() {
    cp -r "$TOP/bench/ansible" "$(lab root head)/srv"
    cp "$TOP/templates/examples/pi.c" "$(lab root head)/srv/ansible"
    cp "$BUILD/libexec/beo/beo-agent-$(dpkg --print-architecture)" "$(lab root head)/srv/ansible/beo-agent"
    on head service apt-cacher-ng start >/dev/null
    wait_until 30 on head 'exec 3<>/dev/tcp/127.0.0.1/3142'
}
