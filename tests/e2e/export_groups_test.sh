#!/usr/bin/env bash
# Groups, their limits, their open runs and timed pauses go through export and import.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit

start_empty_at() {
    kill_server
    rm -r data
    start_server --test-clock "2027-01-01T$1Z"
}
fail_next() {
    cli NACK "$1" "$(cli TAKE "$1" | sed -n 4p)" "${@:2}" >/dev/null
}
# Asked of the server, so that what export leaves out shows.
snapshot() {
    cli --no-raw <<'END' | grep -A1 -E '"(id|group|state|open|moves-to|paused.*|own-.*|ordered|group[a-z]+|ready|delayed|dead)"$'
QSTAT q
QSTAT q GROUP ""
QSTAT q GROUP "a\x00\xff"
QSTAT q GROUP idle
QSTAT q GROUP stuck
QSTAT q GROUP moving
QSTAT alone
QSTAT alone GROUP ""
JOB q odd1
JOB q odd2
JOB q dead
JOB q mover
END
}
deliveries() {
    local job
    while mapfile -t job < <(cli TAKE "$1") && ((${#job[@]} > 1)); do
        echo "${job[1]}"
        cli ACK "$1" "${job[3]}" >/dev/null
    done
}

start_server --test-clock 2027-01-01T00:00:00Z
cli QSET q ORDERED strict GROUPCONCURRENCY 4 GROUPRATE 100/1m GROUPMAXLEN 50 KEEPDEAD 0 >/dev/null
cli ENQUEUE q x ID dead GROUP stuck >/dev/null
fail_next q DEAD
cli ENQUEUE q x ID mover GROUP moving EVERY 1h >/dev/null
fail_next q DELAY 1m
cli >replies <<'END'
ENQUEUE q x ID mover GROUP moved EVERY 1h REPLACE
ENQUEUE q x ID behind GROUP stuck
ENQUEUE q x ID odd1 GROUP "a\x00\xff"
ENQUEUE q x ID odd2 GROUP "a\x00\xff"
QSET q GROUP "a\x00\xff" MAXLEN 1 RATE 5/1s CONCURRENCY 4
PAUSE q GROUP "a\x00\xff" FOR 10m
QSET q GROUP "" CONCURRENCY 2
PAUSE q GROUP idle
PAUSE q FOR 1h
QSET alone GROUP "" MAXLEN 7
PAUSE alone GROUP "" FOR 5m
END
check "the server takes all that" exits 1 grep ERR replies

# The open run is neither the first that was enqueued nor the most urgent.
cli QSET line ORDERED yes >/dev/null
cli ENQUEUE line x ID early GROUP g DELAY 1h >/dev/null
cli ENQUEUE line x ID open GROUP g >/dev/null
fail_next line DELAY 10m SNOOZE
cli ENQUEUE line x ID second GROUP g >/dev/null
cli ENQUEUE line x ID urgent GROUP g PRIORITY 5 >/dev/null

cli QSET busy ORDERED yes >/dev/null
cli ENQUEUE busy x ID leased GROUP g >/dev/null
cli TAKE busy >/dev/null
cli ENQUEUE busy x ID urgent GROUP g PRIORITY 5 >/dev/null

snapshot >before
check "the snapshot has what it is to compare" says '"strict".*"stuck".*"dead".*"moves-to" [0-9]+\) "moved"' cat before
"$delayq" export >dump 2>/dev/null
"$delayq" export q line alone 2>/dev/null | sort >lines
check "an open run is written first" says '^[^ ]*"id":"open"' grep '"queue":"line","id"' dump
check "export narrows to a group" says '^[^ ]*"ordered":"strict"[^ ]* [^ ]*"id":"dead"[^ ]* [^ ]*"id":"behind"[^ ]* delayq: exported 2' \
    "$delayq" export q --group stuck

start_empty_at 00:00:00
check "the export is imported" "$delayq" import dump
check "the server has all that it had" diff before <(snapshot)
check "and exports the same" diff lines <("$delayq" export q line alone 2>/dev/null | sort)
check "a leased run stays ahead" says '^leased urgent $' deliveries busy
check "an open run holds its group" says '^$' deliveries line
cli CLOCK ADVANCE 1h >/dev/null
check "and goes first" says '^open urgent second early $' deliveries line

start_empty_at 00:07:00
check "a later import succeeds" "$delayq" import dump
check "a pause ends when it would have" says 'paused 1 paused-until 1798765200000' cli QSTAT q
check "one that is over is left out" says 'paused 0 .*own-maxlen 7' cli QSTAT alone GROUP ''

import_line() {
    "$delayq" import <<<"{\"queue\":\"h\",$1}"
}
import_line '"Group":7,"settings":{"paused-until":"2027-01-01 9:00 UTC","rate":"5/min"}' >/dev/null
check "a person's line is read" says 'paused-until 1798794000000 .*own-rate 5/1m' cli QSTAT h GROUP 7
import_line '"settings":{"ordered":true}' >/dev/null
check "as is true for ordered" says 'ordered yes' cli QSTAT h
check "a group is no setting" says '"group" is no setting' import_line '"settings":{"group":"g","paused":1}'
check "seconds are refused" says 'looks like seconds' import_line '"settings":{"paused-until":1798794000}'
check "as is what is no time" says 'must be a time' import_line '"settings":{"paused-until":"soon"}'
check "and none of those paused the queue" says 'paused 0' cli QSTAT h
