# shellcheck shell=sh
# account USER UID - an account that exists already is left as it is.
account() {
    claim account "$1"
    # A shared home is the server's to create.
    account_home=-m
    ! grep -q '^[^ ]*:[^ ]* /home nfs' /proc/mounts || [ "$ROLE" = head ] || account_home=-M
    if id "$1" >/dev/null 2>&1; then
        # An interrupted useradd leaves the account without its home.
        if recorded && [ "$account_home" = -m ] && [ ! -d "/home/$1" ] && change "create /home/$1"; then
            install -d -o "$1" -g "$(id -g "$1")" "/home/$1"
        fi
        return 0
    fi
    change "create the account $1 (uid $2)" || return 0
    getent group "$1" >/dev/null || groupadd -g "$2" "$1"
    account_shell=/bin/bash
    [ -x "$account_shell" ] || account_shell=/bin/sh
    # "*" matches no password, but unlike "!" it does not make sshd refuse keys too.
    logged useradd useradd "$account_home" -d "/home/$1" -u "$2" -g "$1" -s "$account_shell" -p '*' \
        -c 'MPI jobs' "$1"
}

undo_account() {
    ! id "$1" >/dev/null 2>&1 || userdel "$1" ||
        die "the account $1 is in use; end its processes and try again"
}
