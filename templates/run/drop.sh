#!/bin/sh
# Removes the outputs that the head now has, which stdin lists, from the job's folder $1.
# Prints "kept" if other files remain.
cd "$1/work" || exit
xargs -0 -r rm -f --
cd / && find "$1" -depth -type d -empty -delete
[ ! -d "$1" ] || echo kept
