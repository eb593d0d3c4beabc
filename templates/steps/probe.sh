# shellcheck shell=sh
# listen NAME [PORT] - leaves a listener behind, which ends by itself if nobody stops it.
listen() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    listener=$( (sh -c 'echo "$$" && exec "$@"' sh "$(agent_path)" probe listen ${2:+"$2"} \
        --seconds 30 </dev/null 2>/dev/null &) | head -n 2)
    case $listener in *"$NL"*) ;; *) die "cannot listen on port ${2:-0}; is it in use?" ;; esac
    value "$1_pid" "${listener%"$NL"*}"
    value "$1_port" "${listener#*"$NL"}"
}

# connect ADDRESS:PORT...
connect() {
    { agent probe connect "$@" || :; } | while read -r target verdict; do
        value "reach:$target" "$verdict"
    done
}

# hang_up PID...
hang_up() {
    for pid; do
        grep -aqs 'probe.listen' "/proc/$pid/cmdline" || continue
        kill "$pid"
        while [ -e "/proc/$pid/fd/3" ]; do sleep 0.01; done
    done
}
