# shellcheck shell=sh
# Slurm's nodes and jobs, for beo_slurm_parse(). Fails where there is no Slurm.
command -v sinfo >/dev/null || { echo "Slurm is not installed; run beo bootstrap" >&2 && exit 127; }
# These would hide some jobs or nodes.
unset SINFO_PARTITION SQUEUE_PARTITION SQUEUE_USERS SQUEUE_STATES SQUEUE_NAMES SQUEUE_ACCOUNT \
    SQUEUE_QOS SQUEUE_FORMAT2
sinfo --noheader --all --Node --format 'node|%N|%T|%C' &&
    exec squeue --noheader --all --array --sort=-t,i --format 'job|%i|%P|%u|%T|%C|%M|%N|%r|%j'
