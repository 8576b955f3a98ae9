#!/usr/bin/env bash
# The delayq command. The scripts in single quotes are for the workers' own shells.
# shellcheck disable=SC2016,SC2119
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit

check "an unreachable server is exit 3" exits 3 "$delayq" queues
check "bad usage is exit 2" exits 2 "$delayq" add
for name in add ls show cancel retry purge schedules history run next queues groups pause resume set work export import; do
    check "$name has help" says "delayq $name .*--url" "$delayq" "$name" --help
done

start_server
check "add prints the id" says '^k $' "$delayq" add q $'hello\e[2J' --id k --delay 90m
check "a taken id is exit 4" exits 4 "$delayq" add q x --id k
check "a bad value is named" says 'DELAY needs a unit' "$delayq" add q x --delay 5
check "ls is a table, safe for a terminal" says 'ID +STATE .* k +delayed .*\(in 1h(29|30)m\).*hello\\x1b\[2J' "$delayq" ls q
check "show has JSON" says '"id":"k","state":"delayed"' "$delayq" --url "$DELAYQ_URL" show q k --json
check "queues counts" says 'QUEUE +DELAYED .* q +1 +0' "$delayq" queues
check "cancel tells what it missed" exits 4 "$delayq" cancel q k nope
check "show of no job is exit 4" exits 4 "$delayq" show q k

"$delayq" work jobs -j3 --timeout 3s -- sh >worker.log 2>&1 &
worker=$!
run() {
    "$delayq" add jobs --id "$1" --keep 1h --attempts 1 -- "$2" >/dev/null
}
is_gone() {
    [[ -s $1 ]] && ! grep -qsE '^State:\s+[RSD]' "/proc/$(cat "$1")/status"
}
run good 'echo "$DELAYQ_QUEUE $DELAYQ_ID $DELAYQ_ATTEMPT $DELAYQ_DUE"'
run bad 'seq 5000 >&2; exit 3'
run slow 'sleep 600 & echo $! >slow.pid; wait'
run unwanted 'sleep 600 & echo $! >unwanted.pid; wait'
check "standard output is the result" says '^done jobs good 1 [0-9]{13} $' cli BRESULT jobs good
check "the end of standard error is the error" says '^dead exit status 3: .* 4999 5000 $' cli BRESULT jobs bad
eventually test -s unwanted.pid
cli CANCEL jobs unwanted >/dev/null
check "a cancelled job's process group is stopped" eventually is_gone unwanted.pid
check "a timeout fails the attempt" says '^dead timed out' cli BRESULT jobs slow
check "and stops the process group" eventually is_gone slow.pid
run last 'touch started; sleep 0.5; echo finished'
eventually test -e started
kill "$worker"
check "SIGTERM is exit 0" wait "$worker"
check "after what was running has finished" says 'result finished' cli JOB jobs last
# A log that nobody reads, and a wrapper whose program takes a moment to clean up.
mkfifo stalled
exec 9<>stalled
"$delayq" work noisy --timeout 500ms -- sh >stalled 2>&1 &
worker=$!
"$delayq" add noisy --id k --keep 1h --attempts 1 -- \
    'yes é | head -c 300001 >&2; sh -c "trap \"sleep 0.3; touch tidy; exit\" TERM; sleep 600 & wait"; true' >/dev/null
check "a stalled log does not hold up a timeout" says '^dead timed out: \.\.\. ?(é )+' cli BRESULT noisy k
check "all of the group has its grace" test -e tidy
kill -HUP "$worker"
check "SIGHUP is exit 0" wait "$worker"
cli QDEL noisy >/dev/null
check "retry --all counts" says '^retried 2 jobs $' "$delayq" retry jobs --all

head -c 300000 /dev/urandom >binary
"$delayq" add $'odd\xff' - --id $'id\xfe' --delay 1h <binary >/dev/null
"$delayq" add jobs report --id daily --cron '0 8 * * *' --tz Asia/Tokyo --catchup >/dev/null
cli NACK jobs "$(cli TAKE jobs | tail -n 3 | head -n 1)" DEAD ERROR boom >/dev/null
cli QSET jobs RATE 5/1m ATTEMPTS UNLIMITED KEEPDEAD 7d MAXLEN 1 >/dev/null
cli PAUSE jobs >/dev/null
snapshot() {
    "$delayq" export 2>/dev/null | sed -E 's/"remaining":-?[0-9]+,//' | sort
}
snapshot >before
"$delayq" export >dump 2>/dev/null
kill_server
rm -r data
start_server
check "import takes an export" says 'imported 6 jobs and 1 line of settings; 0 already there; 0 bad' "$delayq" import dump
check "importing twice is harmless" says '"imported":0,"existing":6' "$delayq" import --json dump
check "all survives the round trip" diff before <(snapshot)
check "that includes settings, dead jobs and bytes" says '"state":"dead".*"rate":"5/1m","paused":1.*"payload_base64"' cat before

printf '\xef\xbb\xbf%s\r\n\r\n%s\r\n%s\r\n%s\r\n%s\r\n%s' \
    '{"queue":"h","payload":"x","delay":"5m"}' '{"queue":"h","payload":"x","delay":"5m"}' '{"queue":"h",' \
    '{"queue":"h","payload":"x","delay":5}' '{"queue":"h"}' ' {"Queue":"h","payload":"y","ID":7,"every":"1h","catchup":true} ' >written
check "bad lines are reported by number and cause" \
    says 'line 4: not one JSON.* line 5: DELAY needs a unit.* line 6: "payload" is missing imported 3 jobs.* 3 bad' "$delayq" import written
check "and make it exit 1" exits 1 "$delayq" import written
check "lines without an id are not imported twice" says '^3 $' cli QLEN h
check "a due time in seconds is refused" says 'line 1: "due" looks like seconds' \
    "$delayq" import <<<'{"queue":"h","payload":"x","due":1900000000}'
check "a schedule needs its own id" says 'line 1: CRON needs ID' "$delayq" import <<<'{"queue":"h","payload":"x","cron":"@daily"}'
check "an array is named as such" says 'line 1: this is a JSON array.* imported 0' "$delayq" import <<<$'[\n{"queue":"h","payload":"x"}\n]'
check "a short pause is not shown as over" eventually says '\(in 1s\)' "$delayq" pause brief --for 1s
