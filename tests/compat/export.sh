#!/usr/bin/env bash
# Today's command on the earlier release's server, and today's export in that release's import.
# shellcheck disable=SC2016
set -u
earlier=$("$(dirname "$0")/build-release.sh") || exit
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit

serve_by() {
    rm -rf data
    SERVER=$1/delayq-server start_server --test-clock 2027-01-01T00:00:00Z
}
# add_and_answer ID ENQUEUE-OPTIONS COMMAND [OPTION...]
add_and_answer() {
    local options
    read -ra options <<<"$2"
    cli ENQUEUE q x ID "$1" "${options[@]}" && cli "$3" q "$(cli TAKE q | sed -n 4p)" "${@:4}"
}
fill() {
    cli QSET q ATTEMPTS 7 BACKOFF 1m RATE 100/1m
    add_and_answer kept 'KEEP 1h' ACK RESULT fine
    add_and_answer dead '' NACK DEAD ERROR boom
    add_and_answer retrying '' NACK DELAY 1h ERROR boom
    cli ENQUEUE q x ID cron CRON '0 8 * * *' TZ Europe/Berlin
    cli ENQUEUE q x ID later DELAY 1h PRIORITY 3
} >/dev/null
fill_with_more_past() {
    add_and_answer ran 'EVERY 1h' ACK
    add_and_answer snoozed '' NACK SNOOZE DELAY 1h
} >/dev/null
# The earlier release's own view of all that its server holds.
earlier_export() {
    "$earlier/delayq" export 2>/dev/null | sort
}
imports_as() {
    serve_by "$earlier"
    "$earlier/delayq" import "$1" && diff "$2" <(earlier_export)
    local status=$?
    kill_server
    return $status
}

serve_by "$earlier"
fill
earlier_export >plain
fill_with_more_past
earlier_export >all
check "today's export reads the earlier server" says '^delayq: exported 7 jobs $' sh -c '"$0" export >from-earlier' "$delayq"
check "and has all that its own has" diff all <(sort from-earlier)
check "schedules does without its history" says ' ran +every 1h .* done +- ' "$delayq" schedules

"$delayq" add w 'touch begun; sleep 600' --id long >/dev/null
"$delayq" work w --shell 2>runs &
worker=$!
eventually test -e begun
kill "$worker"
eventually grep -q 'a second signal' runs
kill "$worker"
wait "$worker"
check "a worker hands a job back to it, with its attempt" says '"state":"ready".*"attempt":0' "$delayq" show w long --json
kill_server

serve_by "$top/${BUILD:-build}"
fill
"$delayq" export >plain.jsonl 2>/dev/null
fill_with_more_past
"$delayq" export --old-format >all.jsonl 2>/dev/null
kill_server
check "the earlier release imports today's export of plain jobs" imports_as plain.jsonl plain
check "and, with --old-format, of those that have run or were snoozed" imports_as all.jsonl all

serve_by "$top/${BUILD:-build}"
printf 'ENQUEUE q x ID parent\nENQUEUE q x PARENT q parent\n' | cli >/dev/null
"$delayq" export --old-format >tree.jsonl 2>/dev/null
kill_server
serve_by "$earlier"
check "but no parent that would then run too soon" says 'imported 0 jobs.* 2 bad' "$earlier/delayq" import tree.jsonl
