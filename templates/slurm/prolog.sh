#!/bin/sh
# Slurm runs this before each task, and gives the task the variables that it prints.
here=${0%/*} theirs=$PATH
PATH=/usr/bin:/bin

# What keeps each MPI on the cluster's network.
# shellcheck source=/dev/null
. "$here/settings"
env | grep -E '^(OMPI_MCA|PRTE_MCA|MPIR_CVAR|UCX|FI|HYDRA)_' | sed 's/^/export /'
[ -n "${PMIX_MCA_psec:-}" ] || [ -z "${PMIX_RANK:-}" ] || echo 'export PMIX_MCA_psec=native'

# With no PMI that it knows, MPICH would run as many copies of rank 0. This makes it fail instead,
# and it prints the name that it cannot resolve.
if [ "${SLURM_STEP_NUM_TASKS:-1}" -gt 1 ] && [ -z "${PMI_FD:-}${PMI_PORT:-}" ]; then
    echo 'export PMI_PORT=MPICH needs srun --mpi=pmi2:0'
fi

# In a batch script, mpirun is the cluster's, unless the user has chosen another.
if [ -d "$here/bin" ] && [ -z "${SLURM_STEP_ID:-}" ]; then
    found=$(PATH=$theirs command -v mpirun)
    case $found in '' | /usr/bin/* | /bin/* | "${here%/*}"/*) echo "export PATH=$here/bin:$theirs" ;; esac
fi
