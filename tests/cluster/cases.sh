#!/usr/bin/env bash
# Plays the protocol cases with the log in PostgreSQL. Arguments go to the runner.
set -eu
cd "$(dirname "$0")/../.."
CLUSTER_DIR=$(mktemp -d)
export CLUSTER_DIR CLUSTER_PORT
for ((CLUSTER_PORT = 10000 + RANDOM % 22000; ; CLUSTER_PORT += 2)); do
    grep -qsiE ":($(printf '%04x|%04x' $CLUSTER_PORT $((CLUSTER_PORT + 1)))) " /proc/net/tcp /proc/net/tcp6 || break
done
trap 'scripts/cluster down' EXIT
scripts/cluster up 0 >/dev/null

# The cases that are left out are about a data directory, and about a server that is no cluster.
cases=()
for file in tests/cases/*.txt docs/recipes.md; do
    [[ $file == */format.txt || $file == */single.txt ]] || cases+=("$file")
done
"${BUILD:-build}/tests/runner/run-cases" --postgres "$(scripts/cluster conninfo)" "$@" "${cases[@]}"
