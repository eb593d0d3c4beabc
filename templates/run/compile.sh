#!/bin/sh
# In the folder $1, runs the command that follows, prints the .program that it made, and removes
# the folder.
folder=$1
shift
trap 'rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT TERM
cd "$folder" && chmod 700 . && "$@" >&2 && cat .program
