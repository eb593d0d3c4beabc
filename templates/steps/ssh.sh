# shellcheck shell=sh
# ssh_client KNOWN_HOSTS LAUNCHER_CONFIG PEOPLES_CONFIG
ssh_client() {
    put "$BASE/known_hosts" 644 "$1"
    put "$BASE/ssh_config" 644 "$2"
    put "$BASE/ssh" 755 "#!/bin/sh${NL}exec ssh -F $BASE/ssh_config \"\$@\""
    if [ "$LAYOUT" = system ] && [ -d /etc/ssh/ssh_config.d ]; then
        put "/etc/ssh/ssh_config.d/beo-$CLUSTER.conf" 644 "$3"
    fi
}
