#!/bin/sh
# Becomes this rank's program. Arguments: for each program, the rank after its last, and its command.
while [ "$OMPI_COMM_WORLD_RANK" -ge "$1" ]; do shift 2; done
eval "exec $2"
