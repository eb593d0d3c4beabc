# shellcheck shell=sh
# Daemons that come back after a reboot.

has_systemd() { [ "$LAYOUT" = system ] && [ -d /run/systemd/system ]; }
has_cron() { have cron || have crond; }

# at_boot NAME USER COMMAND UNIT - by systemd with this unit, else by cron with this command.
at_boot() {
    if has_systemd; then
        put "/etc/systemd/system/$1.service" 644 "$4"
        link "/etc/systemd/system/multi-user.target.wants/$1.service" "../$1.service"
    elif ! has_cron; then
        note "has neither systemd nor cron for beo to use, so after a reboot run beo bootstrap again"
    elif [ "$LAYOUT" = system ]; then
        put "/etc/cron.d/$(echo "$1" | tr . _)" 644 "@reboot $2 $3 >/dev/null 2>&1"
    else
        claim crontab "$1"
        set_crontab "@reboot $3 >/dev/null 2>&1" change "start $1 at boot"
    fi
}

# set_crontab TEXT COMMAND... - if this step's block differs and COMMAND agrees.
set_crontab() {
    crontab_old=$(crontab -l 2>/dev/null || :)
    crontab_new=$(printf %s "${crontab_old:+$crontab_old$NL}" | with_block "$1" end)
    shift
    if [ "$crontab_old" != "$crontab_new" ] && "$@"; then
        printf '%s\n' "$crontab_new" | crontab - || note "refuses this account a crontab"
    fi
}

undo_crontab() { set_crontab '' true; }

# restart NAME COMMAND... - by systemd, else by COMMAND.
restart() {
    if has_systemd; then
        systemctl daemon-reload
        systemctl restart "$1.service"
    else
        shift
        "$@" </dev/null >/dev/null 9<&-
    fi
}

# stop NAME - where systemd runs it.
stop() { ! has_systemd || systemctl stop "$1.service" 2>/dev/null || :; }

# start_service UNIT INIT_SCRIPT [restart] - one of the distribution's, now and at every boot.
start_service() {
    if has_systemd; then
        systemctl cat "$1" >/dev/null 2>&1 || set -- "$2" "$2" "${3:-}"
        systemctl enable --quiet "$1" 2>/dev/null || :
        logged "$1" systemctl "${3:-start}" "$1"
    else
        logged "$2" service "$2" "${3:-start}" 9>&-
    fi
}

# needs_reload NAME SETTINGS TEXT - like change, if the daemon has yet to read these settings. The
# mark is made last, so an interrupted run still ends in a reload.
needs_reload() { ! grep -qsx "$(printf %s "$2" | digest)" "$OWN/$1.loaded" && change "$3"; }
mark_reloaded() { printf %s "$2" | digest >"$OWN/$1.loaded"; }
