#!/bin/bash
# A remote cluster, beside the ssh, scp and pdsh commands that one would type.
. "$(dirname "$0")/lib.sh"
. "$TOP/tests/cluster/shared/remote.sh"

count=8 runs=5
! $quick || count=4 runs=1
lab_up "$count" --mpi head,n1,n2 --packages n1=libopenmpi-dev,gcc,pdsh
mapfile -t behind < <(seq -f n%g 2 "$count")
far_cluster "${behind[@]}"
remote_file far "head = \"n1\"; nodes = \"n[1-$count]\";"
on alice@head 'cat >~/pi.c' <"$TOP/templates/examples/pi.c"

# typed 'SHELL TEXT' WORD - the median time, as alice. Its output must hold WORD.
typed() { seconds "$runs" on alice@head "cd && { $1; } | grep -q '$2'"; }

row "remote: compile and run pi on 2 nodes" s \
    "$(typed 'beo --cluster far run -q -w n1,n2 --per-node 1 pi.c' '2 ranks on 2')" "scp and ssh" \
    "$(typed 'scp -q pi.c n1: && ssh n1 "mpicc -O2 -o pi pi.c -lm && scp -q pi n2: &&
        mpirun --bind-to none --mca mpi_yield_when_idle 1 -H n1,n2 ./pi"' '2 ranks on 2')"
row "remote: hostname on $((count - 1)) nodes" s \
    "$(typed 'beo --cluster far exec -n -a -x n1 hostname | wc -l' "^$((count - 1))$")" "ssh and pdsh" \
    "$(typed "ssh n1 \"pdsh -R ssh -w 'n[2-$count]' hostname\" | wc -l" "^$((count - 1))$")"
