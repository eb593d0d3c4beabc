# shellcheck shell=sh disable=SC2034
# Prints the id of this process session. It is put in single quotes for any login shell to read,
# so it stays one line, with no single quote, backslash or exclamation mark.
{ read -r _ _ _ _ _ beo_session beo_rest </proc/$$/stat; } 2>/dev/null; echo "beo-started $beo_session"
