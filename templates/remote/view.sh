# shellcheck shell=sh
# The best view of a cluster that its head can give, as frames: a line with the kind, the text, and
# a NUL. Follows sinfo.sh. Arguments, each of which may be empty:
#   $1  beo's name for the cluster, if it built it
#   $2  there is a Slurm
#   $3  beo-agent; the frame "agent" asks for it
#   $4  go on until nobody reads
# Slurm's controller serves everyone, so it is asked less often.
span=0.25s
while :; do
    if [ -n "$1" ] && text=$(beo --cluster "$1" --json status 2>/dev/null || :) && [ -n "$text" ]; then
        kind=monitor pause=0.9
    elif [ -n "$2" ]; then
        kind=slurm pause=10
        text=$(slurm_nodes) || exit
    elif [ -n "$3" ]; then
        kind=host pause=0
        text="[$("$3" facts), $("$3" sample --interval "$span")]" || exit
        span=0.95s
    else
        printf 'agent\n\0'
        exit
    fi
    printf '%s\n%s\0' "$kind" "$text" && [ -n "$4" ] || exit 0
    sleep "$pause"
done
