# shellcheck shell=bash
# ssh.sh - the lab that login.sh and exec.sh start from. BEO_TEST_LIBSSH2 may name a
# libssh2.so.1 of release 1.11 for its head to use.

lab_up 3 --tools nodes
HEAD=$(lab root head)
if [[ -n ${BEO_TEST_LIBSSH2:-} ]]; then
    cp -L "$BEO_TEST_LIBSSH2" "$HEAD/usr/local/lib/libssh2.so.1"
    on head ldconfig
fi
library=$(on head 'grep -aoh "libssh2_1\.[0-9]*" "$(ldd "$(command -v beo)" |
    awk "/libssh2/ { print \$3 }")" | head -n 1')
[[ -z ${BEO_TEST_LIBSSH2:-} ]] || assert_eq "$library" libssh2_1.11

# The screen also goes to stderr, for assertions to look at.
screen_has() { on head tmux capture-pane -p | tee /dev/stderr | grep -qF -- "$1"; }
