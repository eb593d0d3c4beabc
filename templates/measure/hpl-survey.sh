#!/bin/sh
# Prints this node's boot id, its free memory in kB, and the BLAS library that hpcc would use.
program=$(command -v hpcc) || exit 3
read -r boot </proc/sys/kernel/random/boot_id
free=$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo)
blas=$(ldd "$program" | awk '$1 ~ /blas/ && $3 ~ /^\// { print $3; exit }')
echo "$boot $free $(readlink -f "$blas" || echo unknown)"
