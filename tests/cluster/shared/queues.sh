# shellcheck shell=bash
# What the tests of queues share.

# slurm_lab N [OPTION...] - a lab that has the packages already.
slurm_lab() {
    lab_up "$@" --mpi all --packages nodes=slurmd,slurm-client \
        --packages head=slurmctld,slurmdbd,mariadb-server-core,mariadb-client-core
}

cluster_file() {
    mkdir -p "$(lab root head)/etc/beo"
    cat >"$(lab root head)/etc/beo/default.cfg"
}

edit_cluster_file() { sed -i "$1" "$(lab root head)/etc/beo/default.cfg"; }

# submit FLAG... - as the job user. Prints the id.
submit() { on mpi@head sbatch --parsable -D /tmp -o /dev/null "$@"; }

field() { on head scontrol show job "$1" | sed -n "s/.* $2=\([^ ]*\).*/\1/p"; }

field_is() { [[ $(field "$1" "$2") == "$3" ]]; }

queues_are_empty() { [[ -z $(on head squeue -h) ]]; }

cancel_all() {
    on head scancel -u mpi
    wait_until 60 queues_are_empty
}
