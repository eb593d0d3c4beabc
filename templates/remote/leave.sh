#!/bin/sh
# Saves stdin as the script $1, which only this account may read, since it holds the environment.
umask 077
cat >"$1"
