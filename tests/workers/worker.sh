#!/usr/bin/env bash
# `delayq work`, under the contract in README.md. DELAYQ names the command.
set -eu

record() {
    echo "$1 $DELAYQ_ID $DELAYQ_ATTEMPT" >>events
}

if [[ $1 != handle ]]; then
    exec "$DELAYQ" --url "redis://worker@$2" --password-file password work jobs --jobs 2 --lease "$3ms" -- "$0" handle
fi

trap 'record stopped; exit 1' TERM
payload=$(cat)
record start
until [[ -e $DELAYQ_ID.go ]]; do
    sleep 0.05
done
record end
if [[ $payload == '"fail"' ]]; then
    echo "out of paper" >&2
    exit 1
fi
printf %s "$payload"
