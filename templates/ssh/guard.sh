# shellcheck shell=sh
# guard.sh SESSION SECONDS - follows stop.sh. Stops a command unless "done" arrives before the
# input ends and, if SECONDS is not 0, within that time.

# A node that only listens would take hours to learn that the head gave up while it was cut off.
(
    trap 'kill $!; exit' TERM
    while { sleep 10 >/dev/null & } && wait && echo; do :; done
) </dev/null 2>/dev/null &
pulse=$!
if [ "$2" -gt 0 ] && command -v timeout >/dev/null; then
    verdict=$(timeout "$2" cat)
else
    read -r verdict
fi
kill "$pulse" 2>/dev/null
[ "$verdict" = 'done' ] || stop_session "$1"
