#!/bin/sh
# make-kit.sh FOLDER/beo-bridge.o COMPILER [ARG...] - link the library and libsodium into one
# object that exports only the public calls, and put the headers beside it.
set -eu
here=$(dirname "$0")
object=$1
shift
mkdir -p "${object%/*}"
cat "$here/beo-bridge.h" >"${object%/*}/beo-bridge.h"
cat "$here/beo-bridge-mpi.h" >"${object%/*}/beo-bridge-mpi.h"
public=$(sed -n 's/^[a-z][a-z_ ]*[ *]\(beo_[a-z_]*\)(.*/--keep-global-symbol=\1/p' "$here/beo-bridge.h")
"$@" -r -nostdlib -o "$object.new" -l:libsodium.a
# glibc 2.38 gave strtoll a new symbol, which older clusters lack. The old one reads decimals alike.
# shellcheck disable=SC2086 # a word for each call
"$("$@" -print-prog-name=objcopy)" --strip-debug --redefine-sym __isoc23_strtoll=strtoll \
    --remove-section=.group $public "$object.new"
mv "$object.new" "$object"
