#!/usr/bin/env bash
# shellcheck disable=SC2119 # start_server takes flags for the server, and these tests need none
# Runs the programs in docs/clients.md, as they stand there, through a cancel and a restart of the server.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# Each block names its file in a comment near its top.
awk -v directory="$scratch" '
    /^```./ { text = ""; name = ""; next }
    /^```$/ { if (name) printf "%s", text > (directory "/" name); next }
    { text = text $0 "\n" }
    name == "" && match($0, /(producer|[wW]orker)[a-z-]*\.[a-z]+/) { name = substr($0, RSTART, RLENGTH) }
' "$top/docs/clients.md"
ln -s "$top/tests/node_modules" "$scratch/node_modules"
cp "$top/tests/eslint.config.js" "$scratch/eslint.config.mjs"
cd "$scratch" || exit

check "the shell programs pass shellcheck" shellcheck producer.sh worker.sh
check "the Python programs pass mypy" mypy --disable-error-code import --disallow-untyped-defs producer.py worker.py
check "the Node.js programs pass eslint" node_modules/.bin/eslint ./*.mjs

mkdir -p go/src/github.com/redis/go-redis/v9
cp "$top/tests/clients/go-redis-9.go" go/src/github.com/redis/go-redis/v9
export GO111MODULE=off GOPATH=$scratch/go:/usr/share/gocode GOCACHE=$top/build/go-cache
check "the Go programs pass gofmt" says '^$' gofmt -l worker.go go/src
check "the Go program passes go vet" go vet worker.go
check "its adapter passes go vet" go vet github.com/redis/go-redis/v9
check "the Go program builds" go build -o worker-go worker.go

check "the Java program builds" javac -J-XX:TieredStopAtLevel=1 -Xlint:all -Werror -d classes Worker.java "$top"/tests/clients/jedis/*.java

lease_of() { cli JOB mail "$1" | grep -xA1 lease-until | tail -n 1; }
lease_passes() { (($(lease_of "$1") > $2)); }

# try_pair INTERPRETER PRODUCER WORKER...
try_pair() {
    local produce=("$1" "$2") name=${*: -1} worker producer
    shift 2
    start_server
    "$@" >"$scratch/mail" 2>"$scratch/complaints" &
    worker=$!
    check "${produce[1]} enqueues" "${produce[@]}" ann@example.org nobody
    eventually says 'state leased' cli JOB mail welcome:ann@example.org
    check "$name extends its lease" eventually lease_passes welcome:ann@example.org "$(lease_of welcome:ann@example.org)"
    check "$name acknowledges" eventually says 'state done' cli JOB mail welcome:ann@example.org
    check "$name reports a failure" eventually says 'error [^ ]* ?not an address' cli JOB mail welcome:nobody

    kill_server
    "${produce[@]}" bob@example.org ann@example.org >/dev/null 2>&1 &
    producer=$!
    sleep 0.5
    start_server
    check "${produce[1]} waits for the server" wait "$producer"
    check "$name reconnects" eventually says 'state done' cli JOB mail welcome:bob@example.org

    cli ENQUEUE mail cancelled@example.org ID cancelled >/dev/null
    eventually says 'state leased' cli JOB mail cancelled
    check "$name holds a job that is cancelled" says '^leased $' cli CANCEL mail cancelled
    cli ENQUEUE mail last@example.org ID last KEEP 1h >/dev/null
    eventually says 'state leased' cli JOB mail last
    kill "$worker"
    check "$name stops cleanly" exits "${stop_status:-0}" wait "$worker"
    check "$name finishes its job first" says 'state done' cli JOB mail last
    check "$name sent each mail once, and not the cancelled one" \
        says '^sent to ann@example.org sent to bob@example.org sent to last@example.org $' cat "$scratch/mail"
}

# The pairs mostly wait, so each runs beside the others, with a harness and a server of its own.
pairs=()
start_pair() {
    (
        # shellcheck source=/dev/null
        source "$top/tests/support/harness.sh"
        try_pair "$@"
    ) >"pair-${#pairs[@]}" 2>&1 &
    pairs+=($!)
}

start_pair bash producer.sh bash worker.sh
start_pair /usr/bin/python3 producer.py /usr/bin/python3 worker.py
start_pair node producer-ioredis.mjs node worker-ioredis.mjs
start_pair node producer-node-redis.mjs node worker-node-redis.mjs
start_pair ruby producer.rb ruby worker.rb
start_pair php producer.php php worker.php
start_pair bash producer.sh ./worker-go
stop_status=143 start_pair bash producer.sh java -cp classes Worker # Java reports the signal even after a clean stop
for pair in "${!pairs[@]}"; do
    wait "${pairs[pair]}" || failures=$((failures + 1))
    grep -v '^1\.\.' "pair-$pair"
done

start_server
guard_twice='
import os, redis
client = redis.Redis.from_url(os.environ["DELAYQ_URL"])
client.execute_command("ENQUEUE", "guarded", "x")
receipt = client.execute_command("TAKE", "guarded")[3]
for _ in range(2):
    print(client.pipeline().execute_command("GUARD", "guarded", receipt).execute_command("ACK", "guarded", receipt).execute(), flush=True)'
check "a failed GUARD raises WatchError in redis-py" says '1\] Traceback .*WatchError' /usr/bin/python3 -c "$guard_twice"
