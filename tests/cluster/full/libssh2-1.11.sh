#!/bin/bash
# The login and exec tests again, on libssh2 1.11 from conda-forge.
. "$(dirname "$0")/../lib.sh"

with_libssh2_1_11() {
    command -v micromamba >/dev/null || skip 'needs micromamba'
    [[ -d $WORK/conda ]] || micromamba create -q -y -p "$WORK/conda" -c conda-forge libssh2=1.11
    BEO_TEST_LIBSSH2=$WORK/conda/lib/libssh2.so.1 "$TOP/tests/cluster/$1.sh"
}

test_login() { with_libssh2_1_11 login; }
test_exec() { with_libssh2_1_11 exec; }

test_beo_compiles_with_its_header() {
    [[ -d $WORK/conda ]] || skip 'needs micromamba'
    mkdir "$WORK/include"
    cp "$WORK"/conda/include/libssh2*.h "$WORK/include"
    cc -fsyntax-only -Wall -Wextra -Wconversion -Werror -D_GNU_SOURCE -I"$TOP" -I"$WORK/include" \
        "$TOP"/provision/ssh/*.c
}

run_cases "$@"
