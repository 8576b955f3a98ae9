#!/usr/bin/env bash
# Sourced from the top directory: starts PostgreSQL with a synchronous standby, on free ports and
# until the script ends. It lives in /var/tmp, since /tmp may be in memory.

CLUSTER_DIR=$(mktemp -d -p /var/tmp)
export CLUSTER_DIR CLUSTER_PORT
for ((CLUSTER_PORT = 10000 + RANDOM % 22000; ; CLUSTER_PORT += 2)); do
    grep -qsiE ":($(printf '%04x|%04x' $CLUSTER_PORT $((CLUSTER_PORT + 1)))) " /proc/net/tcp /proc/net/tcp6 || break
done
trap 'scripts/cluster down' EXIT
scripts/cluster up 0 >/dev/null
