#!/usr/bin/env bash
# delayq apply: what it changes, what it leaves to the operator, and what it refuses.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
export TZ=UTC
start_server --test-clock 2027-01-01T00:00:00Z --max-payload 64kb
cd "$scratch" || exit

# lines LINE...: writes the file.
lines() {
    printf '%s\n' "$@" >file
}

apply() {
    "$delayq" apply file "$@"
}

# writes_nothing COMMAND...: the server commits nothing meanwhile.
writes_nothing() {
    local before
    before=$(cli INFO | grep ^log_batches:) || return
    "$@" && [[ $(cli INFO | grep ^log_batches:) == "$before" ]]
}

settings='{"queue":"q","settings":{"concurrency":2}}'
hourly='{"queue":"q","id":"a","cron":"0 * * * *","payload":"one"}'
lines "$settings" "$hourly"
check "a dry run prints the changes, and makes none" writes_nothing says \
    "^change q: concurrency none -> 2 add q a: payload one, cron '0 \* \* \* \*', tz UTC 1 added, 1 changed, 0 removed, 0 unchanged; this was a dry run" apply --dry-run
check "and leaves no queue" says '^ $' cli QUEUES
check "apply makes them" says '"added":1,"changed":1,"removed":0,"unchanged":0,"dry-run":false,"steps":\[\{"action":"change","queue":"q","before":\{\},"after":\{"concurrency":"2"\}\}' apply --json
check "the queue has its setting" says ' concurrency 2 ' cli QSTAT q
check "a second time changes nothing" writes_nothing says '^0 added, 0 changed, 0 removed, 2 unchanged $' apply

cli CLOCK ADVANCE 1h >/dev/null
cli NACK q "$(cli TAKE q | sed -n 4p)" DEAD ERROR broke >/dev/null
cli RESCHEDULE q a AT 2027-01-01T02:20:00Z >/dev/null
cli PAUSE q ID a >/dev/null
cli PAUSE q >/dev/null
cli QSET q RATE 5/1m >/dev/null
check "what an operator did stays, and is told" writes_nothing says \
    'q keeps settings that the file lacks: rate 5/1m.* keep q a \(it stays paused\) 0 added, 0 changed' apply
lines "$settings" "${hourly/one/two}"
check "a change shows both values" says 'change q a: payload one -> two \(it stays paused\)' apply
check "and keeps the next run, the counts and the pause" says ' payload two due 1798770000000 .* failures 1 .* paused 1 ' cli JOB q a
check "and the queue's pause" says ' paused 1 .* rate 5/1m ' cli QSTAT q
lines '{"queue":"q","settings":{"rate":"default","concurrency":2,"paused":false}}' "${hourly/0 /5 }"
check "what the file names is changed" says 'change q: paused 1 -> 0 change q: rate 5/1m -> none change q a: payload two -> one, cron' apply
check "another time keeps the pause" says ' due 1798765500000 .* paused 1 ' cli JOB q a
check "and the history" says ' failed text broke' cli HISTORY q a

cli RESUME q ID a >/dev/null
cli CLOCK ADVANCE 5m >/dev/null
receipt=$(cli TAKE q | sed -n 4p)
lines "$settings" "${hourly/0 /9 }"
check "a leased schedule is changed" says 'change q a: cron .*\(the run that is under way goes on\)' apply
check "once" writes_nothing says '0 changed' apply
lines "$settings" "${hourly/0 /5 }"
check "and can be changed back" says '1 changed' apply
check "once too" writes_nothing says '0 changed' apply

cli ENQUEUE q x ID once DELAY 1d >/dev/null
cli ENQUEUE q x ID far CRON @yearly >/dev/null
cli ENQUEUE q x ID due EVERY 1h >/dev/null
cli ENQUEUE other x ID a EVERY 1h >/dev/null
lines '{"queue":"q","settings":{}}'
check "nothing is removed unasked" writes_nothing says 'q keeps 3 schedules that the file lacks' apply
check "--prune removes schedules" says '^remove q a \(once the run that is under way has ended\) remove q due remove q far 0 added, 0 changed, 3 removed' apply --prune
check "once" writes_nothing says '0 removed' apply --prune
lines "$hourly"
check "one that is still running can be put back" says '^add q a: payload one, cron .0 [^:]*now stays\) 1 added' apply
check "once" writes_nothing says '0 added, 0 changed' apply
lines '{"queue":"q","settings":{}}'
check "and pruned again" says ' 1 removed' apply --prune
check "which schedules tells" says ' running its last ' "$delayq" schedules q
check "the run goes on" says '^1 $' cli EXTEND q "$receipt"
cli ACK q "$receipt" >/dev/null
check "and then its schedule is gone" says '^ $' cli SCHEDULES q
check "one-shot jobs and other queues stay" says '^2 $' cli DBSIZE

lines '{"queue":"ends","id":"dies","every":"1h","stoponfail":true,"payload":"x"}' \
    '{"queue":"ends","id":"over","every":"1h","at":"2026-01-01T00:00Z","until":"2026-02-01T00:00Z","catchup":true,"payload":"x"}' \
    '{"queue":"ends","id":"spent","cron":"@yearly","until":"2027-06-01T00:00Z","payload":"x"}'
check "a series that is over is not started again" says 'keep ends over .*has passed.* keep ends spent .*no run left.* 1 added' apply
cli NACK ends "$(cli TAKE ends | sed -n 4p)" DEAD >/dev/null
check "nor is a dead one" writes_nothing says 'keep ends dies \(it is dead' apply
sed -i 1s/x/y/ file
check "until its line changes" says 'change ends dies: payload x -> y \(it was dead' apply

lines '{"queue":"new","settings":{"maxlen":1}}' '{"queue":"new","id":"1","every":"1h","payload":""}' \
    '{"queue":"new","id":"2","every":"1h","payload":""}' \
    '{"queue":"q","id":"b","cron":"61 * * * *","payload":""}' \
    '{"queue":"q","id":"c","cron":"@daily","tz":"Mars/Olympus","payload":""}' \
    '{"queue":"q","id":"c","cron":"@daily","payload":""}' \
    '{"queue":"q","payload":"","delay":"1h"}' \
    '{"queue":"q","id":"once","every":"1h","payload":""}' \
    '{"queue":"q","settings":{"colour":"default"}}' \
    '{"queue":"new","settings":{"maxlen":1}}' \
    '{"queue":"q","every":"1h","payload":""}' \
    '{"queue":"","id":"d","every":"1h","payload":""}' \
    'nonsense'
check "every bad line is named, and nothing changes" writes_nothing says \
    'line 3: FULL.* line 4: .*61.* line 5: .*Mars.* line 6: line 5 has the same.* line 7: .*import.* line 8: .*not periodic.* line 9: .*colour.* line 10: .*line 1 .* line 11: .*"id".* line 12: .* line 13: not one JSON.* 11 problems; nothing was changed $' apply --prune
check "with status 1" exits 1 apply
lines "$settings" "${hourly/one/$(printf %070000d 1)}" "${hourly/\"a/\"b}"
check "so is one that is too large" writes_nothing says 'line 2: .*max-payload.* 1 problem;' apply
lines '{"queue":"q","id":"1","corn":"@daily","payload":""}' \
    '{"queue":"q","id":"2","cron":"@daily","maxwait":"1m","payload":""}' \
    '{"queue":"q","id":"3","cron":"61 * * * *"}' \
    '{"queue":"q","id":"4","cron":"@daily","catchup":"maybe"}'
check "each fault is named for what it is" writes_nothing says \
    'line 1: "corn" is no field.* line 2: "maxwait" is for.* line 3: "payload" is missing .*line 3: .*61.* line 4: "payload" is missing, and "catchup"' apply
lines '{"queue":"q","id":"1","cron":"@daily","paused":true,"payload":"it'\''s"}'
check "what is added is shown whole, with quotes escaped" says "^add q 1: payload 'it\\\\'s', cron @daily, tz UTC, paused 1 " apply --dry-run
lines ''
check "an empty file is an error" exits 1 apply --prune
lines '{' '  "queue": "q"' '}'
check "pretty-printed JSON makes one complaint" says 'line 1: .*jq -c.* 1 problem;' apply

# Each of these is spelled otherwise in the server's maps.
cat >file <<'END'
{"queue":"s","settings":{"lease":"1.5 minutes","attempts":"UNLIMITED","backoff":"60s, 5 min","keep":"0","rate":"100/min","ordered":true,"history":"05","maxlen":"default","keepdead":"P1D"}}
{"queue":"s","settings":{"paused-until":"2027-02-01T00:00:00+01:00"}}
{"queue":"s","group":"g","settings":{"rate":"2/60s","concurrency":"default","paused":true}}
{"queue":"s","group":"","settings":{"maxlen":100}}
{"queue":"s2","settings":{"lease":"30s","ordered":"NO","backoff":"default","paused":0}}
{"queue":"s","id":"1","every":"60m","from":"DUE","priority":0,"group":"","delay":"5m","catchup":false,"replace":true,"payload":{"a": 1.50}}
{"queue":"s","id":"2","every":"0.5ms","from":"Ack","attempts":"unlimited","keep":"0s","backoff":"0","paused":true,"payload_base64":"/wA="}
{"queue":"s","id":"3","cron":" CRON_TZ=asia/tokyo  0  9 * * MON ","spread":"PT1H","backoff":"1s,120s","group":"g","payload":""}
{"queue":"s","id":"4","cron":"@daily","tz":"us/eastern","until":"2027-11-07 1:30","at":"2027-03-14 02:30","times":5,"keep":"1w","payload":""}
{"queue":"s","id":"5","every":"1 month","calendar":true,"at":"2027-01-31 9am","tz":"Europe/Dublin","maxlate":"90m","payload":""}
{"queue":"s","id":"6","every":"1d","at":"2027-06-01 09:00:00.5","tz":"Europe/Berlin","until":"9999-12-31T23:59:59Z","priority":-5,"history":0,"payload":""}
{"queue":"s","id":7,"every":"2 weeks","calendar":1,"at":"2027-03-28 02:30","tz":"Europe/Berlin","until":1900000000123,"lease":"1h 30m","payload":""}
END
check "every option can be declared" says ' 7 added, ' apply
check "and is known again, however it was spelled" writes_nothing says '^0 added, 0 changed, 0 removed' apply
"$delayq" export s >exported 2>/dev/null
check "also from an export" writes_nothing says '0 added, 0 changed, 0 removed' "$delayq" apply exported --prune
cli QDEL s >/dev/null
check "which can stand in for the file" says ' 7 added, ' "$delayq" apply - <exported
check "and means the same" says '^0 added, 0 changed, 0 removed' apply
sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' file | head -c -2 | iconv -f UTF-8 -t UTF-16LE >saved
check "as does the file when Windows saves it" says '^0 added, 0 changed, 0 removed, 14 unchanged' "$delayq" apply saved

seq 10500 | sed 's/.*/{"queue":"wide","id":"&","every":"1h","payload":""}/' >file
echo '{"queue":"wide","id":"last","every":"often","payload":""}' >>file
check "a bad line after a transaction's worth stops all" writes_nothing says 'line 10501: .* 1 problem' apply
sed -i '$d' file
check "a long file is applied whole" says ' 10500 added' apply
sed -i '2001,$d' file
check "and pruned" says ' 8500 removed, 2000 unchanged' apply --prune
