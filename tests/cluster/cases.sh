#!/usr/bin/env bash
# Plays the protocol cases with the log in PostgreSQL. Arguments go to the runner.
set -eu
cd "$(dirname "$0")/../.."
# shellcheck source=tests/support/database.sh
source tests/support/database.sh

# The cases that are left out are about a data directory, and about a server that is no cluster.
cases=()
for file in tests/cases/*.txt docs/recipes.md; do
    [[ $file == */format.txt || $file == */single.txt ]] || cases+=("$file")
done
"${BUILD:-build}/tests/runner/run-cases" --postgres "$(scripts/cluster conninfo)" "$@" "${cases[@]}"
