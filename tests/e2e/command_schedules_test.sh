#!/usr/bin/env bash
# The verbs with which an operator runs schedules, and their new fields in export and import.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit
export TZ=UTC
start_server --test-clock 2027-01-01T00:00:00Z

# answer_after DURATION COMMAND [OPTION...]
answer_after() {
    local receipt
    receipt=$(cli TAKE q LEASE 1h | sed -n 4p)
    cli CLOCK ADVANCE "$1" >/dev/null
    cli "$2" q "$receipt" "${@:3}" >/dev/null
}
ids_of() {
    "$delayq" schedules "$@" | awk 'NR > 1 { print $2 }' | sort -u | wc -l
}

check "next shows five times" says '^Fri 2027-01-01 08:00:00 UTC [^:]*(:00:00 UTC[^:]*){4}$' "$delayq" next '0 8 * * *'
check "in the expression's zone, and in local time" says '^Fri 2027-01-01 08:00:00 CET = Fri 2027-01-01 07:00:00 UTC ' \
    "$delayq" next '0 8 * * *' --tz europe/berlin
check "--after is in a zone that stands in front" says '^Mon 2027-03-01 08:00:00 JST = ' \
    "$delayq" next 'CRON_TZ=Asia/Tokyo 0 8 * * *' --after '2027-03-01 7:00'
"$delayq" add zoned x --id added --cron 'CRON_TZ=Asia/Tokyo 0 8 * * *' --at '2027-03-01 7:00' >/dev/null
"$delayq" import >/dev/null <<<'{"queue":"zoned","id":"imported","payload":"x","cron":"TZ=Asia/Tokyo 0 8 * * *","at":"2027-03-01 7:00"}'
check "as are the times of add and import" says 'added .* 2027-02-28 23:00:00 .* imported .* 2027-02-28 23:00:00 ' "$delayq" schedules zoned
for list in schedules ls; do
    check "$list that just fits its limit is whole" exits 1 says stopped "$delayq" "$list" zoned --limit 2
    check "and one more is not" says 'stopped at 1 ' "$delayq" "$list" zoned --limit 1
done
cli QDEL zoned >/dev/null
check "next shows as many as asked, after a time" says "^\[$(date -d 2027-03-31 +%s000)\] $" "$delayq" next '0 0 LW * *' --after '2027/03/01 9am UTC' --count 1 --json
check "a bad expression is refused" exits 1 "$delayq" next '61 * * * *'
check "no schedules is no error" says '^delayq: no schedules $' "$delayq" schedules

"$delayq" add q x --id nightly --cron '30 2 * * *' --backoff '1 minute, 1 hour' >/dev/null
check "schedules shows the next run" says ' q +nightly +30 2 \* \* \* UTC +2027-01-01 02:30:00 [^:]* - - - 0 - x $' "$delayq" schedules
check "history may be empty" says '^\[\] $' "$delayq" history q nightly --json
check "run triggers a job" says '^triggered 1 job $' "$delayq" run q nightly
check "but not one that is ready" says "'nightly' is ready already" "$delayq" run q nightly
check "which schedules explains" says 'ready: no-worker' "$delayq" schedules q
answer_after 90s NACK ERROR $'disk\e[2J full'
check "queues shows failing jobs" says 'LEASED FAILING DEAD .* q 1 0 0 1 0 ' "$delayq" queues
check "schedules shows the last run" says '00:01:30 [^:]* failed 1m30s 0 disk\\x1b\[2J full x $' "$delayq" schedules
cli CLOCK ADVANCE 2m >/dev/null
answer_after 250ms ACK RESULT fine
check "history is newest first" says '^OUTCOME TAKEN TOOK ATTEMPT WORKER TEXT done 2027-01-01 00:03:30 .* 250ms 2 .* fine failed .* 1m30s 1 .* disk\\x1b\[2J full $' \
    "$delayq" history q nightly
check "and may be cut" says '^\[\{[^{]*"text":"fine"[^{]*\}\] $' "$delayq" history q nightly -n1 --json
check "the extra run left the slot" says '02:30:00 .* done 250ms 0 - x $' "$delayq" schedules
check "JSON has the last run" says '"last-run":\{[^}]*"outcome":"done"' "$delayq" schedules --json

check "pause takes a job" says '^paused until 2027-01-01 01:03:30' "$delayq" pause q nightly --for '1 hour'
check "which schedules shows" says 'UTC paused until 2027-01-01 01:03:30' "$delayq" schedules
check "and ls" says 'nightly delayed \(paused\)' "$delayq" ls q
check "the queue is not paused by that" says '"paused":0' "$delayq" queues --json
check "resume ends it" says '^no longer paused $' "$delayq" resume q nightly
check "a job is not in a group's place" exits 2 "$delayq" pause q nightly --group g
check "an empty id is not the whole queue" exits 1 "$delayq" pause q ''
for verb in history run pause resume; do
    check "$verb of no job is exit 4" exits 4 "$delayq" "$verb" q nope
done

"$delayq" add held x --id a --cron @daily --group g >/dev/null
cli PAUSE held GROUP g >/dev/null
check "schedules shows a group's pause" says '2027-01-02 00:00:00 [^:]*; group paused ' "$delayq" schedules held
cli RESUME held GROUP g >/dev/null
cli PAUSE held >/dev/null
check "and a queue's" says '2027-01-02 00:00:00 [^:]*; queue paused ' "$delayq" schedules held
check "in JSON too" says '"queue-paused":1,"group-paused":0' "$delayq" schedules held --json
check "run tells of it" says "'a' has to wait: its queue is paused.* triggered 1 job" "$delayq" run held a
check "and the run waits" says ' ready; queue paused ' "$delayq" schedules held
cli RESUME held >/dev/null
cli TAKE held >/dev/null
check "run knows a job that is running" says "^delayq: 'a' is running already $" "$delayq" run held a
cli QDEL held >/dev/null

"$delayq" set q --backoff 1m,5m --history 3
"$delayq" add q x --id monthly --every '1 month' --calendar --at '2027-01-31 9:00' --tz Europe/Berlin --spread 1h --paused --history 0 >/dev/null
"$delayq" add q x --id debounced --replace --delay 1m --maxwait 5min >/dev/null
check "a calendar is a schedule" says 'monthly every 1mo Europe/Berlin paused ' "$delayq" schedules
for field in 'spread 1h' 'offset [0-9]+m' 'calendar 1mo' 'local-at 2027-01-31 09:00:00 [a-z]' 'paused yes' 'paused-since 2027-'; do
    check "show has $field" says " $field" "$delayq" show q monthly
done
check "and maxwait" says ' maxwait 5m .*first-enqueued 2027-' "$delayq" show q debounced
"$delayq" run q monthly >/dev/null
receipt=$(cli TAKE q | sed -n 4p)
cli EXTEND q "$receipt" PROGRESS 3.0 >/dev/null
cli NACK q "$receipt" DELAY 1h >/dev/null
check "and progress" says ' progress 3.0 ' "$delayq" show q monthly

snapshot() {
    cli QSTAT q | grep -A1 -E '^(backoff|backoff-steps|history)$'
    for id in nightly monthly debounced; do
        cli JOB q "$id"
    done
}
snapshot >before
"$delayq" export >jobs.jsonl 2>/dev/null
cli QDEL q >/dev/null
check "an export is imported" "$delayq" import jobs.jsonl
check "with every field" diff before <(snapshot)
check "a written line takes the new options" "$delayq" import \
    <<<'{"queue":"q","id":"y","payload":"","every":"1 year","calendar":true,"at":"2027-02-01","tz":"UTC","paused":true}'
check "as add does" says ' y every 1y UTC paused ' "$delayq" schedules

seq 1200 | sed 's/.*/ENQUEUE many x ID & EVERY 1h/' | cli --pipe >/dev/null
check "schedules reads every page" says '^1200 $' ids_of many --limit 2000
check "and says where it stopped" says '^delayq: stopped at 1000 schedules.* 1000 $' ids_of many
