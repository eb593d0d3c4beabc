# shellcheck shell=sh

agent_runs() {
    [ -s "$OWN/agent.pid" ] && grep -qsF "$OWN/agent.conf" "/proc/$(cat "$OWN/agent.pid")/cmdline"
}

# install_agent DIGEST CONFIG UNIT
install_agent() {
    claim file "$OWN/beo-agent"
    if [ -e "$LENT" ] && change "install $OWN/beo-agent"; then
        [ "$(digest "$LENT")" = "$1" ] || die "the agent was damaged on its way; try again"
        mv -f "$LENT" "$OWN/beo-agent"
    fi
    put "$OWN/agent.conf" 600 "$2"
    folder "$OWN/metrics.d" 755
    agent_start="$OWN/beo-agent run --config $OWN/agent.conf --daemon --pid-file $OWN/agent.pid"
    # A shared home may share its crontab too.
    [ "$LAYOUT" = system ] || agent_start="[ \"\$(uname -n)\" = $HOST ] && $agent_start"
    at_boot "beo-agent-$CLUSTER" root "$agent_start" "$3"

    # The stamp is written last, so an interrupted upgrade still ends in a restart.
    claim daemon "beo-agent-$CLUSTER"
    agent_stamp=$(printf %s "$*" | digest)
    if agent_runs && grep -qsx "$agent_stamp" "$OWN/agent.started"; then
        return 0
    fi
    change "start the agent" || return 0
    undo_daemon "beo-agent-$CLUSTER"
    restart "beo-agent-$CLUSTER" sh -c "$agent_start"
    echo "$agent_stamp" >"$OWN/agent.started"
}

undo_daemon() {
    stop "$1"
    ! agent_runs || agent stop --pid-file "$OWN/agent.pid" >/dev/null
    rm -f "$OWN/agent.pid" "$OWN/agent.started"
}
