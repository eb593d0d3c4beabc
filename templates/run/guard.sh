#!/bin/sh
# Looks after one job on one node, from before its files arrive until it is gone. sweep.sh comes
# before this text.
#
# Arguments: the job's folder, the variable that marks its processes, then CHECK PATH STAMP for
# each question or chore. It prints "found" and a 1 or 0 for each question, then reads lines:
#   ping     is answered "pong"
#   arm      ranks are about to start; is answered "armed"
#   finish   the job ended well
#   stop     it did not, so end its ranks; the end of input and a signal mean the same
#   leave    it goes on unguarded; a later guard, with $resumed set, tidies up
# Last it removes what beo sent, and prints "kept" if the job wrote files.
folder=$1 mark=$2
shift 2
armed=${resumed-} finished='' order=''

same() {
    [ -r "$1" ] || return 1
    [ -n "$2" ] || return 0
    format='%s %y'
    [ ! -d "$1" ] || format='%i %y'
    [ "$(TZ=UTC0 stat -L -c "$format" "$1")" = "$2" ]
}

answer() {
    found=
    while [ $# -gt 0 ]; do
        case $1 in
        make | input | slurm)
            [ "$1" != make ] || mkdir -p "$folder/$2" || exit
            shift 3
            continue
            ;;
        shared) [ -e "$2" ] && [ -w "${2%/*}/" ] ;;
        command) command -v "$2" >/dev/null ;;
        runs) [ -x "$2" ] && same "$2" "$3" ;;
        is) same "$2" "$3" ;;
        esac
        found=$found$(($? == 0))
        shift 3
    done
    echo "found $found"
}

tidy() {
    trap '' HUP INT TERM
    if [ -z "$armed" ]; then
        rm -rf "$folder"
        return
    fi
    [ -n "$finished" ] || sweep "$mark"
    while [ $# -gt 0 ]; do
        [ "$1" != slurm ] || [ -n "$finished" ] || scancel --name="beo-$2" --user="$(id -un)"
        # An input that the job changed is the job's.
        [ "$1" != input ] || [ ! -e "$folder/$2" ] || [ ! -e "$folder/armed" ] || {
            find "$folder/$2" -type d ! -perm -u=w -exec chmod u+w {} +
            find "$folder/$2" ! -type d ! -cnewer "$folder/armed" -delete
        }
        shift 3
    done
    # Only a beo that is still there will fetch a profile.
    [ "$order" = finish ] || [ "$order" = stop ] || rm -rf "$folder/profile"
    rm -rf "${folder:?}/bin" "${folder:?}/lib" "$folder/armed"
    find "$folder" -depth -type d -empty -delete
    [ ! -d "$folder" ] || echo kept
}

if [ -z "$armed" ] || [ ! -d "$folder" ]; then
    mkdir -m 700 "$folder" && mkdir "$folder/work" || exit
fi
trap '' PIPE
trap 'tidy "$@"' EXIT
trap 'exit 1' HUP INT TERM
answer "$@"
while read -r order; do
    case $order in
    ping) echo pong ;;
    arm) true >"$folder/armed" && armed=yes && echo armed || exit ;;
    finish) finished=yes && break ;;
    leave) trap - EXIT && break ;;
    *) break ;;
    esac
done
trap '' HUP INT TERM
