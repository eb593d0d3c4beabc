# shellcheck shell=sh
remove_all() {
    step remove
    sweep '*'
    [ "$MODE" = apply ] || return 0
    rm -rf "$LENT" "$OWN/made" "$OWN/lock" "$BASE/incoming" "$OWN"/*.log "$OWN"/*.beo-new-*
    [ ! -d "$BASE" ] || find "$BASE" -depth -type d -empty -delete 2>/dev/null || :
    rmdir "${BASE%/*}" 2>/dev/null || :
    ! has_systemd || systemctl daemon-reload
}
