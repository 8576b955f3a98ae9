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
check "which resuming a group tells" says '^not paused, but its queue is $' "$delayq" resume q --group ann
check "resume ends it" says '^not paused $' "$delayq" resume q

"$delayq" set q --ordered yes --grouprate 100/min --groupmaxlen 9
"$delayq" set q --group bob --maxlen 3
check "set changes the queue" says 'ordered yes .*grouprate 100/1m groupmaxlen 9' cli QSTAT q
check "or one group" says 'FULL' "$delayq" add q x --group bob
"$delayq" set q --group bob --maxlen default
check "default resets" says ' maxlen 9 ' cli QSTAT q GROUP bob
check "a group alone is no setting" exits 2 "$delayq" set q --group bob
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
    check "and pauses the group: $pause" says "paused-until $((1798761600 + ${pause#*=}))000 " \
        cli QSTAT busy GROUP "75 ${pause%=*}"
done
check "status 0 cannot pause" exits 2 "$delayq" work busy --shell --pause-on 0
