# shellcheck shell=sh
# describe_prefix KEY PREFIX - on the head: what the stack holds, and what it needs from elsewhere.
describe_prefix() {
    [ -x "$2/bin/mpirun" ] || die "$2/bin/mpirun is missing; a prefix is the folder above an MPI's bin"
    value "stamp:$1" "$(find "$2/" -printf '%P %y %s %T@ %l\n' | sort | digest)"
    outside=$(ldd "$2"/bin/mpirun "$2"/bin/orted "$2"/bin/prted "$2"/bin/hydra_pmi_proxy \
        "$2"/lib*/libmpi*.so 2>/dev/null | awk '$2 == "=>" && $3 ~ /^\// { print $3 }' | sort -u)
    home=$(readlink -f "$2")
    packages='' trees=''
    for library in $outside; do
        real=$(readlink -f "$library")
        case $real in
        "$home"/*) ;;
        /usr/lib/* | /usr/lib64/* | /lib/* | /lib64/*) packages="$packages $real ${real#/usr}" ;;
        # Spack and its like keep each dependency in a prefix of its own.
        */lib/* | */lib64/*) trees="$trees ${library%/lib*/*}" ;;
        esac
    done
    value "trees:$1" "$trees"
    # shellcheck disable=SC2086 # A list of paths.
    if [ -f /etc/redhat-release ]; then
        value "packages:$1" "$(rpm -qf --qf '%{NAME}\n' $packages 2>/dev/null | grep -v ' ' | tr '\n' ' ')"
    else
        value "packages:$1" "$(dpkg -S $packages 2>/dev/null | grep -v '^diver' | cut -d : -f 1 | tr '\n' ' ')"
    fi
}
