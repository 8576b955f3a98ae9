#!/usr/bin/env bash
# The delayq command's groups, pauses and settings. Scripts in single quotes are for the workers' shells.
# shellcheck disable=SC2016
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
export TZ=UTC
start_server --test-clock 2027-01-01T00:00:00Z

for job in ann:a1 bob:b1 bob:b2 bob:b3 :p1 :p2; do
    "$delayq" add q x --group "${job%:*}" --id "${job#*:}" >/dev/null
done
check "groups lists the largest backlog first" says '^GROUP DELAYED READY .* bob 0 3 .* "" 0 2 .* ann 0 1 ' "$delayq" groups q
check "and says when it stops" says '^\[\{"group":"bob"[^{]*\}\] delayq: stopped at 1 ' "$delayq" groups q --json -n1
check "--group shows one" says 'PAUSED ann 0 1 0 0 0 no-worker - no $' "$delayq" groups q --group ann
check "ls shows groups" says '^ID STATE GROUP .* a1 ready ann ' "$delayq" ls q
check "and narrows" says '^\[\{"id":"a1"[^{]*\}\] $' "$delayq" ls q --group ann --json
check "by state too" says '^\[\{"id":"a1"[^{]*\}\] $' "$delayq" ls q --group ann --state ready --json

check "none is held" says 'no groups are held' "$delayq" groups q --held
check "pause says until when" says '^paused until 2027-01-01 00:10:00' "$delayq" pause q --group ann --for '10 minutes'
check "and shortens none" says '^\{"paused":1,"paused-until":1798762200000\} $' "$delayq" pause q --group ann --for 1s --json
check "--held says what holds it" says 'PAUSED ann .* group-paused - until 2027-01-01 00:10:00 [^"]*$' "$delayq" groups q --held
check "a duration without a unit is refused" exits 2 "$delayq" pause q --for 5
check "the queue is paused apart" says '^paused until it is resumed $' "$delayq" pause q
check "which resuming a group tells" says '^no longer paused, but its queue is $' "$delayq" resume q --group ann
check "resume ends it" says '^no longer paused $' "$delayq" resume q

"$delayq" set q --ordered yes --grouprate 100/min --groupmaxlen 9
"$delayq" set q --group bob --maxlen 3
check "set changes the queue" says 'ordered yes .*grouprate 100/1m groupmaxlen 9' cli QSTAT q
check "or one group" says 'FULL' "$delayq" add q x --group bob
"$delayq" set q --group bob --maxlen default
check "default resets" says ' maxlen 9 ' cli QSTAT q GROUP bob
"$delayq" set q --group ann --concurrency 7
"$delayq" set shown --backoff 1s,1m --keepdead 2h --attempts unlimited
check "set alone shows the settings" says '^lease 30s attempts unlimited backoff 1s,1m .* keepdead 2h .*ordered no ' "$delayq" set shown
check "or a group's" says '^maxlen 9 concurrency 7 \(its own\) rate 100/1m $' "$delayq" set q --group ann
check "and tells defaults from them" says '^delayq: note: there is no such queue.* lease 30s ' "$delayq" set shwon
check "one group's rate is --rate" says 'with --group, write --rate $' "$delayq" set q --group bob --grouprate 1/1s
check "nor has a group every setting" says 'GROUP.*LEASE|LEASE.*GROUP' "$delayq" set q --group bob --lease 1m

for _ in 1 2 3; do
    cli NACK q "$(cli TAKE q | sed -n 4p)" DEAD >/dev/null
done
check "retry narrows" says '^retried 1 job $' "$delayq" retry q --all --group bob
check "but not ids" exits 2 "$delayq" retry q a1 --group bob
check "purge narrows" says '^purged 3 jobs $' "$delayq" purge q all --group bob
check "also to the jobs without a group" says '^\{"purged":1\} $' "$delayq" purge q dead --group '' --json
check "a wrong state is refused" exits 1 "$delayq" purge q everything
check "and the rest was left" says '^purged 2 jobs $' "$delayq" purge q ALL

seq 2500 | sed 's/.*/ENQUEUE wide x GROUP g&/; 1234p' | cli --pipe >/dev/null
check "the largest is found among several pages" says 'PAUSED g1234 0 2 .* g1 0 1 .* stopped at 2 ' "$delayq" groups wide -n2

printf '%s\n' 'QSET lone ORDERED yes' 'ENQUEUE lone x ID e1' 'ENQUEUE lone x ID e2' | cli >/dev/null
check "jobs that nothing holds are no group" says 'no groups $' "$delayq" groups lone
check "and add no columns" says ' LAG NEXT-DUE lone ' "$delayq" queues lone
cli NACK lone "$(cli TAKE lone | sed -n 4p)" DELAY 1h >/dev/null
check "the unnamed group is held like any other" says 'PAUSED "" 1 1 0 0 0 order e1 no $' "$delayq" groups lone --held
check "and listed" says 'PAUSED "" 1 1 ' "$delayq" groups lone
check "queues counts it" says 'GROUPS-HELD GROUPS-BLOCKED NEXT-DUE lone 1 1 0 1 0 0 no 0 0 0 1 0 ' "$delayq" queues lone
check "resume tells of it" says '^no longer paused delayq: note: 1 of its groups is held' "$delayq" resume lone
cli PAUSE lone GROUP '' >/dev/null
check "and of its pause" says "^no longer paused .* --group '' resumes them" "$delayq" resume lone

printf '%s\n' 'QSET s ORDERED strict' 'ENQUEUE s x ID last GROUP alone' 'ENQUEUE s x ID first GROUP more' 'ENQUEUE s x GROUP more' | cli >/dev/null
for _ in 1 2; do
    cli NACK s "$(cli TAKE s | sed -n 4p)" DEAD >/dev/null
done
printf '%s\n' 'ENQUEUE s x GROUP busy'{,,,} 'TAKE s' 'PAUSE s GROUP off' | cli >/dev/null
check "blocked groups come first, and then paused ones" \
    says 'PAUSED more 0 1 0 1 0 blocked first no alone 0 0 0 1 0 blocked last no off .* yes busy 0 3 1 0 0 order ' "$delayq" groups s --held
check "within a limit too" says 'PAUSED more .* blocked first no delayq: stopped' "$delayq" groups s -n1

check "a repeated option is refused" exits 2 "$delayq" purge s all --group=busy --group more
check "and changes nothing" says '^4 $' cli QLEN s
check "in its short form too" says 'limit is given twice, and takes one' "$delayq" groups s -n 1 --limit 2
check "as is one of the server's" exits 2 "$delayq" add s x --group a --group b
check "a value is no option" exits 0 "$delayq" groups s --group --group
check "release 1.0's take the last" says '^delayq: warning: --id is given twice.* two $' "$delayq" add r --id one --id two

check "a pause of no jobs is noted" says '^paused .* note: that group has no jobs' "$delayq" pause hoks --group shop-42
check "for a queue too" says '^paused .* note: that queue has no jobs' "$delayq" pause hoks
check "an id that is no job's may be a group" says 'no such job .*--group' "$delayq" pause s busy

printf 'ENQUEUE odd x GROUP "%s"\n' a 'a ' ' ' '\"\"' '' 'a\x00b' 'a\\x00b' 'a\x01' | cli >/dev/null
shown_names() {
    "$delayq" groups odd | awk 'NR > 1 { print $1 }' | diff - <(printf '%s\n' "$@")
}
check "no two names look alike" shown_names '""' '\x20' '\x22\x22' a 'a\x00b' 'a\x01' 'a\x20' 'a\x5cx00b'
for verb in pause resume groups set 'set --rate 1/1s' 'retry --all'; do
    # shellcheck disable=SC2086
    check "$verb refuses a copied escape" exits 4 "$delayq" $verb odd --group 'a\x01'
done
check "purge does in a queue's name" exits 4 "$delayq" purge 'odd\x20' all
check "a name that exists so is used, with a warning" says 'letter for letter.* purged 1 job $' "$delayq" purge odd all --group 'a\x00b'
check "add warns" says "warning: the name .*--group ''" "$delayq" add odd --group '""'
check "but not of a payload" says '^k $' "$delayq" add odd '\x01' --id k
check "cancel says why an id is not found" says 'letter for letter.* there is no job' "$delayq" cancel odd '\x6b'

check "export of a group leaves out other queues" says '^\{"queue":"s","settings"[^ ]* (\{"queue":"s","id"[^ ]* ){2}delayq: exported 2 ' "$delayq" export --group more
check "and of nobody's is empty" says '^delayq: exported 0 jobs $' "$delayq" export --group nobody
check "which is exit 4" exits 4 "$delayq" export --group nobody

# backlog QUEUE PAUSED EACH GROUPS: the jobs of the paused groups are an hour older than ann's, and those of the others new.
backlog() {
    {
        for _ in $(seq "$3"); do
            seq -f "ENQUEUE $1 x GROUP off%g" "$2"
        done
        seq -f "PAUSE $1 GROUP off%g" "$2"
        printf '%s\n' 'CLOCK ADVANCE 1h' "ENQUEUE $1 x GROUP ann"{,} 'CLOCK ADVANCE 2m'
        seq -f "ENQUEUE $1 x GROUP g%g" "$4"
        echo "TAKE $1"
    } | cli --pipe >/dev/null
    "$delayq" queues "$1"
}
check "queues shows the oldest wait past a long paused backlog" says ' no 0 2m 1000 1 0 ' backlog long 1 500 998
check "and among many groups" says ' no 0 2m 5002 1 0 ' backlog many 1 100 5000
check "and past many paused groups" says ' no 0 2m 1000 500 0 ' backlog paused 500 5 499
check "and past a hundred of them among many groups" says ' no 0 2m 5101 100 0 ' backlog both 100 5 5000

"$delayq" add w --id grouped --group 'shop 1' --keep 1h >/dev/null
"$delayq" add w --id plain --keep 1h >/dev/null
DELAYQ_GROUP=inherited "$delayq" work w -- sh -c 'echo "<${DELAYQ_GROUP?}>"' >/dev/null &
check "a worker's job has its group" says '^done <shop 1> $' cli BRESULT w grouped
check "which may be empty" says '^done <> $' cli BRESULT w plain

# answers STATUS OUTPUT: a job of that name, in a group of its own, prints that and exits so.
answers() {
    "$delayq" add busy "printf '$2'; exit $1" --id "$1 $2" --group "$1 $2" --attempts 1 --keep 1h >/dev/null
}
answers 75 'slow down\n30\r\n'
answers 75 '5 minutes'
answers 75 0
answers 75 soon
answers 76 30
"$delayq" work busy --shell --pause-on 75 --on-failure "echo \$DELAYQ_ID >>$scratch/told" &>/dev/null &
check "another status than --pause-on's fails" says '^dead exit status 76' cli BRESULT busy '76 30'
check "and alone is a failure" says '^76 30 $' cat "$scratch/told"
check "--pause-on uses no attempt" eventually says '^delayed 4 .* dead 1 ' cli QSTAT busy
for pause in 'slow down\n30\r\n=30' '5 minutes=300' 0=1 soon=60; do
    check "and pauses the group: $pause" says "paused-until $((1798761600 + 4 * 3720 + ${pause#*=}))000 " \
        cli QSTAT busy GROUP "75 ${pause%=*}"
done
check "status 0 cannot pause" exits 2 "$delayq" work busy --shell --pause-on 0
