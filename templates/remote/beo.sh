#!/bin/sh
# Runs the beo of this head.
command -v beo >/dev/null && exec beo "$@"
echo "beo: the head has no beo in its login PATH; add its folder in head.setup" >&2
exit 1
