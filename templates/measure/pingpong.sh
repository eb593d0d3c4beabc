#!/bin/sh
# Starts the agent in the folder $1 as one end of TCP measurements, on the address $2.
"$1/beo-agent" --help | grep -q pingpong || {
    echo "its agent is missing or too old; run beo bootstrap" >&2
    exit 1
}
exec "$1/beo-agent" pingpong "$2"
