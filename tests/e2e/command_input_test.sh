#!/usr/bin/env bash
# What people type at the delayq command and write in its import files.
# shellcheck disable=SC2119
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit
export TZ=UTC
start_server --test-clock 2027-01-01T00:00:00Z
now=$(date -d 2027-01-01 +%s000)

# field_is QUEUE ID FIELD VALUE
field_is() {
    says "\"$3\":$4[,}]" "$delayq" show "$1" "$2" --json
}

# reads OPTION TEXT FIELD VALUE [OPTION TEXT]: as a flag, and in a file.
reads() {
    cli QDEL q >/dev/null
    "$delayq" add q x --id flag "--$1" "$2" ${5:+"--$5" "$6"} && field_is q flag "$3" "$4" &&
        "$delayq" import <<<"{\"queue\":\"q\",\"payload\":\"x\",\"id\":\"line\",\"$1\":\"$2\"${5:+,\"$5\":\"$6\"}}" &&
        field_is q line "$3" "$4"
}

# refuses OPTION TEXT PATTERN
refuses() {
    cli QDEL q >/dev/null
    says "$3" "$delayq" add q x "--$1" "$2" && exits 1 "$delayq" add q x "--$1" "$2" &&
        says "line 1: .*$3" "$delayq" import <<<"{\"queue\":\"q\",\"payload\":\"x\",\"$1\":\"$2\"}" &&
        says '^0 $' cli QLEN q
}

for text in '5 minutes' 5min PT5M pt300s ' 5 Mins ' $'5\xc2\xa0min' '4 minutes and 60 seconds' '4 min, 60 sec' P0Y0M0DT0H5M 5M; do
    check "'$text' is five minutes" reads delay "$text" due $((now + 300000))
done
check "ISO 8601 has days and fractions" reads delay P1W1DT1,5H due $((now + 8 * 86400000 + 5400000))
check "a delay may be negative" reads delay '-5 minutes' due "$now"
for option in every backoff maxlate keep lease; do
    check "$option takes words" reads "$option" '2 hours' "$option" 7200000
done
for text in 1m,5m,1h30m '1 minute, 5 minutes, 1 hour and 30 minutes' 'PT1M,PT5M,PT1,5H'; do
    check "'$text' is a list of waits" reads backoff "$text" backoff-steps '"1m,5m,1h30m"'
done
check "a wait of months is refused" refuses backoff '1m, 1 month' 'months or years'
check "as is one that is missing" refuses backoff '1m,,5m' BACKOFF
on_calendar() {
    "$delayq" add q x --id c --replace --every "$1" --calendar --at '2027-01-31 9:00' --tz Europe/Berlin &&
        field_is q c calendar "\"$2\""
}
for pair in 1mo=1mo '1 month=1mo' '2 years=2y' 1d=1d '2 Weeks=2w' P0Y3M0D=3mo; do
    check "'${pair%=*}' is a period of a calendar" on_calendar "${pair%=*}" "${pair#*=}"
done
check "months need --calendar" says CALENDAR "$delayq" add q x --id m --every '1 month'
for text in P5M '1 month' '2 years'; do
    check "'$text' has no one length" refuses delay "$text" 'months or years'
done
for text in '1,5 hours' '5 minutes ago' PT; do
    check "'$text' is no duration" refuses delay "$text" "needs a duration.*'$text'"
done

nine=$(date -d '2027-03-01 09:00+01:00' +%s000)
for text in '2027-03-01 9:00' '2027-3-1 9:00:00' '2027/03/01 09:00' '2027-03-01 9am'; do
    check "'$text' is a local time" reads at "$text" due "$nine" tz Europe/Berlin
done
for text in '2027-03-01 8:00 UTC' '2027-03-01 3:00 AM -05:00' '2027-03-01 5:00 pm +0900' "$nine"; do
    check "'$text' needs no zone" reads at "$text" due "$nine"
done
check "a date is its midnight" reads at 2027-03-01 due $((nine - 9 * 3600000)) tz Europe/Berlin
check "as is 12 am" reads at '2027-03-01 12:00 am' due $((nine - 9 * 3600000)) tz Europe/Berlin
check "until takes a date" reads until 2027-03-01Z until $((nine - 8 * 3600000)) every 1h
TZ=Europe/Berlin check "without a zone, a date is local" reads at 2027-03-01 due $((nine - 9 * 3600000))
TZ=Asia/Kolkata check "as is a time" reads at '2027-03-01 13:30:00.25' due $((nine + 250))
# local_is ZONE TIME UTC
local_is() {
    TZ=$1 reads at "$2" due "$(date -d "$3" +%s000)"
}
check "a local time that repeats is its first" local_is Europe/Berlin '2027-10-31 2:30' '2027-10-31 00:30'
check "one that is skipped is the gap's end" local_is Europe/Berlin '2027-03-28 2:30' '2027-03-28 01:00'
check "Ireland has a summer" local_is Europe/Dublin '2040-07-01 9:00' '2040-07-01 08:00'
check "and a winter" local_is Europe/Dublin '2040-01-01 9:00' '2040-01-01 09:00'
TZ=Europe/Dublin check "in what is shown too" says 'due 2040-01-01 09:00:00' "$delayq" show q flag
TZ=Europe/Berlin check "and a warning says so" says 'warning: --at has no zone.* 2027-07-01T09:00:00\+02:00; --tz ' \
    "$delayq" add q x --at '2027-07-01 9:00'
check "in a file too" says 'line 1: warning: "at" has no zone.*"until" has no zone.*imported 1 job' \
    "$delayq" import <<<'{"queue":"q","id":"local","payload":"x","every":"1d","at":"2027-03-01","until":"2027-04-01"}'
for text in 01/03/2027 15.03.2027 '3/15/27 9:00' 15-Mar-2027 'March 15, 2027'; do
    check "'$text' has its year last" refuses at "$text" 'needs the year first'
done
for text in 2027-02-30 2027-03-01-09:00 '2027-03-01 13:00 pm'; do
    check "'$text' is no time" refuses at "$text" "real date and time.*'$text'"
done
for number in 20270315 202703150900 20270315090000 20270315090000000 150320270900 03152027090000 270315090000; do
    check "$number reads as a date" refuses at "$number" 'reads as a date.*Unix milliseconds.*2027-03-15T'
done
for number in +202703150900 202702300900 202703152400; do
    check "as does $number" refuses at "$number" 'reads as a date'
done
check "in until too" refuses until 202703010900 'reads as a date'
for name in at until due ready-at; do
    check "and as a JSON number in $name" says "line 1: \"$name\" is 202703010900, which reads as a date" \
        "$delayq" import <<<"{\"queue\":\"q\",\"payload\":\"x\",\"$name\":202703010900}"
done
cli ENQUEUE old x ID k AT 202703010900 >/dev/null
"$delayq" export old >dump 2>/dev/null
cli QDEL old >/dev/null
"$delayq" import dump >/dev/null
check "an export's numbers are never dates" field_is old k due 202703010900

"$delayq" import >/dev/null <<<'{"queue":"s","settings":{"lease":"2 minutes","keepdead":"P7D","rate":"10/min"}}'
check "settings take words" says 'lease 120000 .*keepdead 604800000 rate 10/1m' cli QSTAT s

# import_job FIELDS
import_job() {
    cli QDEL q >/dev/null
    "$delayq" import <<<"{\"queue\":\"q\",\"id\":\"k\",\"payload\":\"x\",$1}"
}
import_job "\"at\":$nine.0,\"attempts\":3.0" >/dev/null
check "a whole number may have a point" field_is q k due "$nine.*\"attempts\":3"
check "but no fraction" says '"attempts" must be .*whole' import_job '"attempts":3.5'
check "and may still read as a date" says 'reads as a date' import_job '"at":202703010900.0'
check "an id keeps clear of points" says '"id" must be' "$delayq" import <<<'{"queue":"q","payload":"x","id":1.0}'
import_job '"every":"1h","catchup":"TRUE","stoponfail":"0"' >/dev/null
check "a flag may be text" field_is q k catchup '1,.*"stoponfail":0'
check "but not any text" says '"catchup" must be true or false' import_job '"every":"1h","catchup":"maybe"'
check "seconds in a string are refused" says '"due" looks like seconds.* 1 bad' import_job '"due":"1805101200"'
check "and beside created get a warning" says 'warning: "due" looks like seconds.*imported 1 job' \
    import_job '"state":"delayed","due":1805101200,"created":1798761600'
check "as does a space around a queue's name" says 'warning: "queue" .* space.*imported 1 job' \
    "$delayq" import <<<'{"queue":"q ","payload":"x"}'
check "lines that end in CR alone are named" says 'line 1: .*end lines with LF' \
    "$delayq" import <<<$'{"queue":"q","payload":"x"}\r{"queue":"q","payload":"y"}'

payload_is() {
    diff <(echo "$2") <(cli JOB json "$1" | sed -n '/^payload$/{n;p}')
}
object='{"price": 19.99, "user":18446744073709551615, "name":"Zoë \"}\"","payload":[]}'
printf '%s\n' "{\"id\":\"object\", \"Payload\" : $object ,\"queue\":\"json\"}" '{"queue":"json","id":"array","payload":[1,{"a":null}]}' \
    '{"queue":"json","payload":{"n":1}}' '{"queue":"json","payload":{"n":2}}' >nested
check "a payload may be JSON" says 'imported 4 jobs' "$delayq" import nested
check "an object is kept to the letter" payload_is object "$object"
check "as is an array" payload_is array '[1,{"a":null}]'
check "neither is imported twice" says '4 already there' "$delayq" import nested
check "a second payload is refused" says 'line 1: .*duplicate' "$delayq" import <<<'{"queue":"json","payload":{},"payload":"x"}'

for encoding in UTF-16LE UTF-16BE; do
    long=$(printf 'Zoë 𝄞%.0s' {1..3000})
    printf '\xef\xbb\xbf{"queue":"json","id":"%s","payload":"%s"}\r\n' "$encoding" "$long" | iconv -f UTF-8 -t "$encoding" >wide
    check "a file may be in $encoding" "$delayq" import wide
    check "with its text whole" payload_is "$encoding" "$long"
done
printf '\xd8\0\0\n' | cat <(head -c 2 wide) - <(tail -c +3 wide) >damaged
check "damaged UTF-16 spoils only its line" says 'line 1: .* 1 already there; 1 bad line' "$delayq" import damaged

cat >pretty <<'END'
{
  "queue": "pretty",
  "payload": [
    {"queue": "inner", "payload": "x"}
  ]
}
{"queue":"pretty","payload":"x"}
END
check "pretty-printed JSON is named, once" \
    says '^delayq: line 1: the JSON goes on to line 6, as if pretty-printed.*jq -c .*imported 1 job .* 1 bad line $' "$delayq" import pretty
check "and nothing inside it is a job" says '^0 $' cli QLEN inner

add_cron() {
    "$delayq" add cron x --id k --replace --cron "$@"
}
check "a numbered weekday beside ? gets a warning" says 'warning: weekday 2 is Tuesday here.* Monday in Quartz.* k $' add_cron '0 0 12 ? * 2'
for cron in '0 12 ? * 2-6' '0 0 12 ? * 6L' '0 0 12 ? * 6#3' '0 0 12 ? * MON,4 '; do
    check "as does '$cron'" says 'warning: .*Quartz' add_cron "$cron"
done
for cron in '0 0 12 * * 2' '0 0 12 ? 1-3 MON#2' '0 0 12 2 * ?' '0 0 12 ? * */2'; do
    check "'$cron' gets none" says '^k $' add_cron "$cron"
done
check "an import warns too" says 'line 1: warning: weekday 2 .*imported 1 job' \
    "$delayq" import <<<'{"queue":"cron","id":"line","payload":"x","cron":"0 0 12 ? * 2"}'

on_terminal() {
    SHELL=$BASH script -qec "$(printf '%q ' "$delayq" add runs x --id k --replace "$@")" /dev/null </dev/null | sed 's/ (.*)//'
}
check "a terminal is shown three runs" \
    says 'k next: Tue 2027-01-05 11:00:00 UTC then: Tue 2027-01-12 11:00:00 UTC then: Tue 2027-01-19 11:00:00 UTC $' \
    on_terminal --cron '0 0 12 ? * 2' --tz Europe/Berlin
check "of a period too" says '^k next: Fri 2027-01-01 01:00:00 UTC then: Sat [^U]*UTC then: Sun 2027-01-03 01:00:00 UTC $' \
    on_terminal --every 1d --delay 1h
check "but none after --times" says '^k next: [^U]*UTC then: [^U]*UTC $' on_terminal --every 2d --times 2
check "nor after --until" says '^k next: [^U]*UTC $' on_terminal --every 3d --until 2027-01-02Z
check "nor any that is not known yet" says '^k next: [^U]*UTC then: 1h after each run ends $' on_terminal --every 1h --from ack
check "and none for a job that runs once" says '^k $' on_terminal --delay 1h
check "a series that is over says so" says '^k no run is left' on_terminal --every 1d --until 2026-12-20Z
check "even if it is kept" says '^k no run is left[^U]*$' on_terminal --every 1d --at 2026-12-01Z --until 2026-12-20Z --keep 1h
