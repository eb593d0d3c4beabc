#!/bin/bash
# An installed beo needs nothing from the checkout.
. "$(dirname "$0")/lib.sh"

lab_up 1

staged_make() { make -s -C "$BUILD" "$1" DESTDIR="$WORK/stage" prefix=/srv/beo; }

test_an_installed_beo_runs_a_cluster() {
    on head 'umount /opt/beo/bin && rm /usr/local/bin/beo*'
    staged_make install
    cp -a "$WORK/stage/srv/beo" "$(lab root head)/srv"
    on head ln -s /srv/beo/bin/beo /usr/local/bin
    run on head 'cd /tmp && beo bootstrap --yes --mpi none n1'
    assert_status 0
    wait_until 60 on head "beo status --json | jq -e '.nodes[0].state == \"up\"'"
}

test_uninstall_leaves_no_file() {
    staged_make install
    staged_make uninstall
    assert_eq "$(find "$WORK/stage" ! -type d)" ''
}

run_cases "$@"
