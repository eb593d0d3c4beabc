#!/bin/sh
# One rank of the doctor's job: says that it was launched, then becomes the MPI program, if there
# is one. The argument is the doctor's id.
export BEO_DOCTOR="$1"
read -r host </proc/sys/kernel/hostname
echo "beo-doctor launch ${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$PMIX_RANK}} $host"
for top in /var/tmp /tmp /dev/shm "$HOME"; do
    for program in "$top/beo-doctor-$1".*/layers; do
        [ ! -x "$program" ] || exec "$program"
    done
done
