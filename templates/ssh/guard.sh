# shellcheck shell=sh
# guard.sh SESSION SECONDS - follows stop.sh. Stops a command unless "done" arrives before the
# input ends and, if SECONDS is not 0, within that time.
if [ "$2" -gt 0 ] && command -v timeout >/dev/null; then
    verdict=$(timeout "$2" cat)
else
    read -r verdict
fi
[ "$verdict" = 'done' ] || stop_session "$1"
