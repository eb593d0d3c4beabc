#!/bin/sh
# Prints and removes the profiler's records in the job's folder, $1. Exits 3 if other files remain.
[ ! -d "$1/profile" ] || find "$1/profile" -type f -exec cat {} + || exit 1
rm -rf "$1/profile"
[ ! -d "$1" ] || rmdir "$1" 2>/dev/null || exit 3
