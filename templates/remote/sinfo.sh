# shellcheck shell=sh
# A line for each node and partition: name, partition, state, sockets, cores in each, threads in
# each, load, memory in MB, CPUs as allocated/idle/other/total, and the reason for its state.
slurm_nodes() {
    env -u SINFO_PARTITION timeout 20 sinfo --noheader --Node --format='%N|%R|%T|%X|%Y|%Z|%O|%m|%C|%E'
}
