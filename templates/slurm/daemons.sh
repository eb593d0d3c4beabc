#!/bin/sh
# daemons start|stop|runs NAME... - Slurm and what it needs, where there is no systemd.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
database=/var/lib/slurm/beo-database

# Sets pid, if the daemon runs.
runs() {
    case $1 in
    munge) program=munged file=/run/munge/munged.pid ;;
    beo-slurm-database) program=mariadbd file=/run/beo-slurm-database/public.pid ;;
    *) program=$1 file=/run/$1.pid ;;
    esac
    # A daemon that has ended stays a zombie until init reaps it.
    read -r pid 2>/dev/null <"$file" && grep -qs "^$pid ($program) [^Z]" "/proc/$pid/stat"
}

stop() {
    ! runs "$1" || kill "$pid"
    while runs "$1"; do sleep 0.05; done
}

as() {
    account=$1
    shift
    setpriv --reuid "$account" --regid "$account" --init-groups "$@"
}

start() {
    ! runs "$1" || return 0
    case $1 in
    munge)
        install -d -o munge -g munge /run/munge
        as munge munged
        ;;
    beo-slurm-database)
        install -d -o slurm -g slurm /run/beo-slurm-database
        # Its own pid file is not readable by everyone.
        # shellcheck disable=SC2016
        as slurm setsid -f sh -c 'echo $$ >"$1" && exec mariadbd --defaults-file="$2"' sh \
            "$file" "$database/my.cnf"
        ;;
    slurmdbd) MYSQL_UNIX_PORT=/run/beo-slurm-database/socket slurmdbd ;;
    slurmd) prlimit --memlock=unlimited --pid $$ 2>/dev/null || : && slurmd ;;
    *) "$1" ;;
    esac
    tries=600
    until runs "$1"; do
        [ $((tries -= 1)) -gt 0 ] || return 1
        sleep 0.05
    done
}

verb=$1
shift
cd /
for name; do
    case $verb in
    start) start "$name" ;;
    stop) stop "$name" ;;
    *) runs "$name" ;;
    esac
done
