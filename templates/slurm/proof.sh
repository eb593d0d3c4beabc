#!/bin/sh
# The batch job that proves a queue: it runs each argument through srun, with the hosts of its ranks.
# Its output would stay on a node, so it reports a failure through its own comment.
fail() {
    scontrol update "JobId=$SLURM_JOB_ID" "Comment=$(printf %s "$1" | tr '\n' ' ' | cut -c 1-600)"
    exit 1
}

hosts=$(srun --mpi=none --label uname -n 2>&1) || fail "$hosts"
hosts=$(echo "$hosts" | sort -n | sed -n 's/^ *[0-9]*: //p')
for program; do
    # shellcheck disable=SC2086 # A word for each host.
    output=$(srun "$program" $hosts 2>&1) || fail "$output"
done
