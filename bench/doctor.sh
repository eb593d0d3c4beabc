#!/bin/bash
# beo doctor on a healthy cluster, before and after beo has built it.
. "$(dirname "$0")/lib.sh"

count=32
! $quick || count=8
nodes="n[1-$count]"
lab_up "$count" --mpi all
lab account all alice --uid 1500

t=$(seconds_on alice@head 3 "beo doctor --no-job -w '$nodes'")
row_alone "doctor before its MPI layers, $count nodes that beo did not build" s "$t" 5

on head beo bootstrap --yes "$nodes" >/dev/null
t=$(seconds_on head 3 'beo doctor --no-job')
row_alone "doctor before its MPI layers, $count nodes" s "$t" 5
t=$(cpu_seconds all on head beo doctor --no-job)
row_alone "the same, CPU of the head and all nodes" s "$t"
t=$(seconds_on head 1 'beo doctor')
row_alone "doctor with its MPI layers, $count nodes" s "$t"
