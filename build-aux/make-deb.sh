#!/bin/bash
# make-deb.sh [FOLDER] - builds the Debian package, with agents for all three architectures, and
# leaves it in FOLDER (the current one). Needs root, to install the tools.
set -euo pipefail
top=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$top/.ci/install" build libs test debhelper
"$top/build-aux/cross-tools.sh" "$scratch/cross" >"$scratch/variables"
mapfile -t variables <"$scratch/variables"
build=$("$top/.ci/build" Makefile)
make -s -C "$build" distdir distdir="$scratch/beo" >/dev/null
(cd "$scratch/beo" && env "${variables[@]}" dpkg-buildpackage --build=binary --no-sign)
cp "$scratch"/beo_*.deb "${1:-.}"
