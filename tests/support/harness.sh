#!/usr/bin/env bash
# Sourced by tests that are written in the shell: a scratch directory, a server, and TAP.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
checks=0
failures=0

finish() {
    local pid
    for pid in $(jobs -p); do
        kill -9 "$pid" 2>/dev/null
    done
    wait 2>/dev/null
    rm -rf "$scratch"
    echo "1..$checks"
    exit $((failures > 0))
}
trap finish EXIT

# check NAME COMMAND...
check() {
    local name=$1
    shift
    checks=$((checks + 1))
    if "$@" >"$scratch/check" 2>&1; then
        echo "ok $checks - $name"
    else
        failures=$((failures + 1))
        echo "not ok $checks - $name"
        sed 's/^/# /' "$scratch/check"
    fi
}

# Runs the command until it succeeds, for up to 30 s.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || break
        sleep 0.02
    done
    ((SECONDS < deadline)) || "$@"
}

# says PATTERN COMMAND...: the command's output, with newlines as spaces, fits the pattern.
says() {
    local pattern=$1 output
    shift
    output=$("$@" 2>&1 | tr -s '\r\n' ' ')
    [[ $output =~ $pattern ]] || { echo "no '$pattern' in: $output" && false; }
}

# exits STATUS COMMAND...
exits() {
    local expected=$1 status=0
    shift
    "$@" || status=$?
    ((status == expected)) || { echo "the status was $status, not $expected" && false; }
}

free_port() {
    local candidate
    while candidate=$((10000 + RANDOM % 22000)); do
        grep -qsi ":$(printf %04x "$candidate") " /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$candidate"
}

port=$(free_port)
export DELAYQ_URL=redis://127.0.0.1:$port

start_server() {
    : >"$scratch/log"
    "${SERVER:-$top/${BUILD:-build}/delayq-server}" --port "$port" --dir "$scratch/data" --segment-size 256kb "$@" \
        2>"$scratch/log" &
    server=$!
    eventually grep -q ': ready, ' "$scratch/log" || { cat "$scratch/log" && failures=1 && exit; }
}

kill_server() {
    kill -9 "$server"
    wait "$server" 2>/dev/null
}

# Sends SIGHUP, and prints what the server logs up to its verdict.
reload() {
    local next=$(($(wc -l <"$scratch/log") + 1))
    kill -HUP "$server"
    eventually says 'reloaded the|cannot reload' tail -n "+$next" "$scratch/log" &&
        tail -n "+$next" "$scratch/log"
}

cli() {
    redis-cli -p "$port" "$@"
}
