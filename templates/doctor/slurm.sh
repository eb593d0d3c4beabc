# shellcheck shell=sh
# What the doctor asks of a host that has Slurm.

slurm() {
    conf=${SLURM_CONF:-/etc/slurm/slurm.conf}
    [ -r "$conf" ] || return 0
    value slurm "$conf"
    awk -F '[ \t]*=[ \t]*' '{ sub(/^[ \t]*/, ""); sub(/[ \t\r]*(#.*)?$/, ""); key = tolower($1) }
        key ~ /^(mpidefault|cgroupplugin|accountingstorageenforce|authtype)$/ {
            print "slurm:" key, tolower($2)
        }' "$conf" "${conf%/*}/cgroup.conf"
    ! have slurmd || value slurmd yes
    grep -q ' cgroup2\? ' /proc/mounts || value no_cgroups yes
    [ ! -e "${conf%/*}/slurmdbd.conf" ] || value slurmdbd_mode "$(stat -c %a "${conf%/*}/slurmdbd.conf")"
    for library in /usr/lib/*/pmix2/lib/libpmix.so.2 /usr/lib64/libpmix.so.2; do
        [ ! -e "$library" ] || [ -e "${library%.2}" ] || value no_pmix "${library%.2}"
    done
}

# munge_encode SECONDS - a credential that only this account can read.
munge_encode() {
    ! have munge || value credential "$(timeout "$1" munge -n -t 60 -u "$(id -un)")"
}

# munge_decode SECONDS CREDENTIAL - the statuses from 15 up mean that the key was right.
munge_decode() {
    have unmunge || return 0
    text=$(echo "$2" | timeout "$1" unmunge 2>&1 >/dev/null)
    case $? in 0 | 1[5-8]) ;; *) value munge "${text##*Error: }" ;; esac
}

# association SECONDS
association() {
    text=$(timeout "$1" sacctmgr -nP show associations where "user=$(id -un)" format=account) &&
        value slurm_accounts "$text"
}
