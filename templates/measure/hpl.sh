#!/bin/sh
# One rank of HPL. $1 is "alone", for a problem of its own, or "together". $2 and $3 are inputs.
# Whoever has the report prints "hpl RANK ORDER GFLOPS RESIDUAL PASSED|FAILED SECONDS".
#
# hpcc runs a dozen other tests first, sized by the input that it reads at the start, and reads the
# file again for HPL. So a FIFO gives it a tiny input, $2, and is at once replaced by the real one.
rank=${OMPI_COMM_WORLD_RANK:?} feeder=''
folder=$(mktemp -d) && cd "$folder" || exit
trap '[ -z "$feeder" ] || kill "$feeder" 2>/dev/null; rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT TERM
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 BLIS_NUM_THREADS=1
if [ "$1" = alone ]; then
    for name in $(env | sed -nE 's/^((OMPI|PMIX|ORTE)_[A-Za-z0-9_]*)=.*/\1/p'); do unset "$name"; done
    export OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self TMPDIR="$folder"
elif [ "$rank" != 0 ]; then
    hpcc
    exit
fi
printf %s "$3" >real && mkfifo hpccinf.txt || exit
{ mv real hpccinf.txt && printf %s "$2"; } >hpccinf.txt &
feeder=$!
hpcc || exit
feeder=''
awk -v rank="$rank" '
    /^Current time \(/ { time = substr($3, 2) + 0 }
    /^Begin of HPL section/ { inside = 1; began = time }
    inside && /^W[RC][0-9]/ { order = $2; gflops = $7 }
    inside && /^\|\|Ax-b\|\|_oo\// { residual = $(NF - 2); verdict = $NF; sub(/.*=/, "", residual) }
    inside && /ERROR|>>>/ { print >"/dev/stderr" }
    /^End of HPL section/ { inside = 0; seconds = time - began }
    END { print "hpl", rank, order, gflops, residual, verdict, seconds }' hpccoutf.txt
