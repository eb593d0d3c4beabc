#!/bin/sh
# Stands in for srun, and for mpirun within a job. It finds the MPI that the program is linked to,
# and uses that one's PMI or launcher. The first line of `stacks` is the stack in use.
here=$(readlink -f "$0")
here=${here%/bin/*} tool=${0##*/}

# Prints the path of the MPI library of the first argument that has one.
mpi_library() {
    for word; do
        case $word in -*) continue ;; esac
        path=$(command -v -- "$word") || path=./$word
        [ -f "$path" ] && [ -x "$path" ] &&
            ldd "$path" 2>/dev/null | grep -Eom 1 '/[^ ]*/libmpi(ch)?\.so[.0-9]*' && return
    done
}

library=$(mpi_library "$@")
case $library in
'') family='' ;;
*/libmpich.so* | */libmpi.so.12* | */libmpi.so.0*) family=mpich ;;
*) family=openmpi ;;
esac

if [ "$tool" = srun ]; then
    # A later --mpi, the user's, wins.
    case $family in
    mpich) set -- --mpi=pmi2 "$@" ;;
    openmpi) set -- --mpi=pmix "$@" ;;
    esac
    exec /usr/bin/srun "$@"
fi

launcher=''
while read -r _ kind prefix <&3; do
    candidate=/usr/bin/$tool.$kind
    [ -z "$prefix" ] || candidate=$prefix/bin/$tool
    case $library in
    "${prefix:-/usr}"/* | "${prefix:-/lib}"/*) [ "$kind" != "$family" ] || exec "$candidate" "$@" 3<&- ;;
    esac
    [ -n "$launcher" ] || [ "$kind" != "${family:-$kind}" ] || launcher=$candidate
done 3<"$here/stacks"
exec "${launcher:-/usr/bin/$tool}" "$@"
