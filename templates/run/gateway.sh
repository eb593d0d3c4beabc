#!/bin/sh
# Runs the agent, $1, as this cluster's gateway to the others.
agent=$1
shift
exec "$agent" bridge "$@"
