#!/usr/bin/env bash
# shellcheck disable=SC2119 # start_server takes flags for the server, and these tests need none
# Runs the programs in docs/clients.md, as they stand there, through a restart of the server.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# Each block names its file in a comment near its top.
awk -v directory="$scratch" '
    /^```./ { text = ""; name = ""; next }
    /^```$/ { printf "%s", text > (directory "/" name); next }
    { text = text $0 "\n" }
    name == "" && match($0, /(producer|worker)[a-z-]*\.[a-z]+/) { name = substr($0, RSTART, RLENGTH) }
' "$top/docs/clients.md"
ln -s "$top/tests/node_modules" "$scratch/node_modules"
cp "$top/tests/eslint.config.js" "$scratch/eslint.config.mjs"
cd "$scratch" || exit

check "the shell programs pass shellcheck" shellcheck producer.sh worker.sh
check "the Python programs pass mypy" mypy --disable-error-code import --disallow-untyped-defs producer.py worker.py
check "the Node.js programs pass eslint" node_modules/.bin/eslint ./*.mjs

try_pair() {
    local interpreter=$1 suffix=$2 worker producer
    rm -rf "$scratch/data"
    start_server
    "$interpreter" "worker$suffix" >"$scratch/mail" 2>"$scratch/complaints" &
    worker=$!
    check "producer$suffix enqueues" "$interpreter" "producer$suffix" ann@example.org nobody
    check "worker$suffix acknowledges" eventually says 'state done' cli JOB mail welcome:ann@example.org
    check "worker$suffix reports a failure" eventually says 'error not an address' cli JOB mail welcome:nobody

    kill_server
    "$interpreter" "producer$suffix" bob@example.org ann@example.org >/dev/null 2>&1 &
    producer=$!
    sleep 0.5
    start_server
    check "producer$suffix waits for the server" wait "$producer"
    check "worker$suffix reconnects" eventually says 'state done' cli JOB mail welcome:bob@example.org
    kill "$worker"
    check "worker$suffix stops cleanly" wait "$worker"
    check "worker$suffix sent each mail once" \
        says '^sent to ann@example.org sent to bob@example.org $' cat "$scratch/mail"
    kill_server
}

try_pair bash .sh
try_pair /usr/bin/python3 .py
try_pair node -ioredis.mjs
try_pair node -node-redis.mjs
try_pair ruby .rb
try_pair php .php
