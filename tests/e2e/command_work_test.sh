#!/usr/bin/env bash
# The delayq command's queues, login and errors. Scripts in single quotes are for the workers' shells.
# shellcheck disable=SC2016,SC2119
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit
start_server

# order_of ARGUMENT...: the queues of four jobs, as a worker takes them.
order_of() {
    local queue worker
    : >order
    for queue in sync sync urgent urgent; do
        cli ENQUEUE "$queue" x ID "$((++serial))" KEEP 1h >/dev/null
    done
    "$delayq" work "$@" -- sh -c 'echo "$DELAYQ_QUEUE" >>order' 2>/dev/null &
    worker=$!
    for queue in urgent:0 urgent:1 sync:2 sync:3; do
        cli BRESULT "${queue%:*}" $((serial - ${queue#*:})) TIMEOUT 10s >/dev/null
    done
    kill "$worker"
    wait "$worker"
    cat order
}
serial=0
check "words before -- are queues, first to last" says '^urgent urgent sync sync $' order_of urgent sync
serial=4
check "or in turn" says '^(urgent sync urgent sync|sync urgent sync urgent) $' order_of urgent --fair sync
check "queues need a command" exits 2 timeout 5 "$delayq" work urgent sync --
check "as does --fair" exits 2 timeout 5 "$delayq" work --fair urgent sync
touch "$scratch/plain"
check "a script that is not executable is named so" says 'chmod \+x' "$delayq" work q -- "$scratch/plain"
check "a value without its quotes is named" says 'too many.*quotes' "$delayq" add q x --cron 30 2 1 1 0
check "a timeout of months is refused" exits 2 timeout 5 "$delayq" work q --timeout P5M -- true

# result_of COMMAND...: what a worker makes of one job in the queue "one".
result_of() {
    local worker
    cli ENQUEUE one x ID k REPLACE KEEP 1h ATTEMPTS 1 >/dev/null
    env -u REDISCLI_AUTH "$@" >/dev/null 2>worker.log &
    worker=$!
    cli BRESULT one k TIMEOUT 10s >result
    kill "$worker"
    wait "$worker"
    grep warning worker.log
    cat result
}
check "without --, the second word is the command" says "warning: there is no --, so 'echo' .* done hi $" result_of "$delayq" work one echo hi
check "a queue may follow --" says '^done hi $' result_of "$delayq" work -- one echo hi
check "work takes durations in words" says '^dead timed out' \
    result_of "$delayq" work one --lease '5 minutes' --timeout PT0.1S -- sleep 600

"$delayq" work lines more --shell --on-failure '{ echo "$DELAYQ_ID $DELAYQ_ATTEMPT"; cat; } >>told; exit 9' >/dev/null 2>runs &
worker=$!
# in_shell QUEUE ID: the end of a job whose payload is standard input.
in_shell() {
    "$delayq" add "$1" - --id "$2" --keep 1h --attempts 1 >/dev/null && cli BRESULT "$1" "$2" TIMEOUT 10s
}
check "--shell runs the payload, with no input" says '^done GOOD $' in_shell lines good <<<'cat; echo "$DELAYQ_ID" | tr a-z A-Z'
check "of each queue" says '^dead exit status 3: oops $' in_shell more $'$(touch made)\n\e' <<<'printf oops >&2; exit 3'
check "a payload is never a flag of the shell" says '^dead exit status 127' in_shell lines flag <<<'-x'
check "nor run in part" says '^dead the payload has a zero byte' in_shell lines zero < <(printf 'touch made\0 not')
check "--on-failure gets the job and its error" says '^\$\(touch made\) . 1 exit status 3: oops flag 1 ' cat told
"$delayq" add lines 'touch begun; sleep 600' --id long >/dev/null
"$delayq" add lines true --id behind >/dev/null
eventually test -e begun
kill "$worker"
eventually grep -q 'a second signal' runs
kill "$worker"
wait "$worker"
check "a second signal releases the job" says 'outcome released' cli HISTORY lines long
check "to its old place" says '^lines long ' cli TAKE lines
check "which is no failure, nor is a success" exits 1 grep -E '^(long|good) ' told
check "neither an id nor a part of a payload was run" test ! -e made
check "each run has a line" says '^5 $' grep -cE '^delayq: queue .*: (done|failed|stopped) after [0-9]' runs
check "in which an id stays text" grep -qE '^delayq: queue more, job \$\(touch made\)\\n\\x1b, attempt 1: failed after .*s: exit status 3$' runs
check "a failure of --on-failure is told" grep -q 'job flag, attempt 1: --on-failure failed: exit status 9' runs
check "--shell takes no command" exits 2 timeout 5 "$delayq" work lines --shell -- bash
check "nor one that would read as a queue" exits 2 timeout 5 "$delayq" work lines --shell ./handler

noise='for i in $(seq 200); do echo "warning: line $i is ünusual"; done'
check "a command's output is its error if it wrote no other" says '^dead exit status 1: only out $' \
    result_of "$delayq" work one -- sh -c 'echo only out; exit 1'
check "and not otherwise" says '^dead exit status 1: err $' result_of "$delayq" work one -- sh -c 'echo out; echo err >&2; exit 1'
check "its lines are passed on as they are" grep -qx err worker.log
check "a long error goes back further than a history" says 'line 120 .* FATAL disk full $' \
    result_of "$delayq" work one -- sh -c "{ $noise; echo FATAL disk full; } >&2; exit 1"
check "which has its end" says '"text":"exit status 1: \.\.\.[^"]*FATAL disk full(\\n)*"' "$delayq" history one k -n1 --json
check "as does its table" says ' exit status 1: .*FATAL disk full $' "$delayq" history one k -n1
check "and that of ls" says ' exit status 1: .*FATAL disk full $' "$delayq" ls one
check "output past the largest result has its end kept too" says ' FATAL $' \
    result_of "$delayq" work one -- sh -c 'yes | head -c 9000000; echo FATAL; exit 1'

"$delayq" work lines --shell -j 2 >output 2>errors &
worker=$!
check "a shell's error has both streams" says '^dead exit status 1: out err $' in_shell lines both <<<'echo out; echo err >&2; exit 1'
in_shell lines loud <<<"$noise >&2; echo FATAL; exit 1" >/dev/null
check "of which neither crowds the other out" says 'FATAL.*line 200 ' "$delayq" history lines loud --json
check "a run ends with its shell" says '^done $' \
    in_shell lines parent <<<'(until [ -e go ]; do sleep 0.02; done; echo late; echo later >&2; touch lived) &'
touch go
check "and what it left in the background goes on" eventually test -e lived
check "with its output in the log" eventually grep -qxF '[parent] later' errors
"$delayq" add lines 'printf "one "; touch half; until [ -e whole ]; do sleep 0.02; done; printf line' --id slow >/dev/null
eventually test -e half
in_shell lines quick <<<'echo between' >/dev/null
touch whole
check "lines of jobs that run at once are whole, and named" eventually says '^\[quick\] between \[slow\] one line $' tail -n2 output
kill "$worker"
wait "$worker"

# lapse ID OPTION...: a job whose worker took it and was never heard of again.
lapse() {
    cli ENQUEUE "$1" true ID "$@" >/dev/null
    cli BTAKE "$1" LEASE 100ms TIMEOUT 10s >/dev/null
    eventually says 'outcome lapsed' cli HISTORY "$1" "$1"
}
lapse retried KEEP 1h
lapse nightly EVERY 1d DELAY 0 ATTEMPTS 1
"$delayq" work retried nightly --shell --on-failure 'echo "$DELAYQ_ID $DELAYQ_ATTEMPT $(cat)" >>lapses' 2>/dev/null &
worker=$!
cli BRESULT retried retried TIMEOUT 10s >/dev/null
check "the next worker tells of a lapse" says '^retried 1 lease expired: .* never answered $' cat lapses
for runs in 1 2; do
    "$delayq" run nightly nightly >/dev/null
    eventually says " runs $runs " cli JOB nightly nightly
done
check "of a schedule with one attempt too, and once" says '^1 $' grep -c '^nightly 1 lease expired' lapses
kill "$worker"
wait "$worker"

answer() {
    cli "$1" errors "$(cli BTAKE errors TIMEOUT 10s | sed -n 4p)" "${@:2}" >/dev/null
}
cli ENQUEUE errors x ID once KEEP 1h >/dev/null
answer NACK DELAY 0 ERROR boom
check "ls shows the error of a job that is failing" says 'once +ready .* boom $' "$delayq" ls errors
answer ACK
check "but not once it has succeeded" says 'once +done .* x - $' "$delayq" ls errors
check "show calls it earlier" says 'earlier error boom' "$delayq" show errors once
check "and JSON is the job's map" says '"error":"boom"' "$delayq" ls errors --json
cli QDEL errors >/dev/null
cli ENQUEUE errors x ID series EVERY 1h FROM ACK >/dev/null
answer NACK DEAD ERROR boom
check "a schedule shows its failed run" says ' boom $' "$delayq" ls errors
cli RESCHEDULE errors series DELAY 0 >/dev/null
answer ACK
check "until a run succeeds" says ' x - $' "$delayq" ls errors
cli RESCHEDULE errors series DELAY 0 >/dev/null
answer NACK DELAY 1m ERROR again
check "and then its next failed attempt" says ' again $' "$delayq" ls errors

for option in --cacert --cert --key; do
    check "$option needs rediss://" says "^delayq: $option is for TLS.*rediss://" "$delayq" queues "$option" file.pem
done
check "which is bad usage" exits 2 "$delayq" --url "127.0.0.1:$port" --cacert file.pem add plain x
check "and sends nothing" says '^0 $' cli QLEN plain
check "a socket has no TLS either" says 'is for TLS' "$delayq" --url "unix://$scratch/socket" --cacert file.pem queues
check "rediss:// gets past that" says "cannot read the authorities|built with TLS=no" \
    "$delayq" --url "rediss://127.0.0.1:$port" --cacert file.pem queues

check "a URL without a login reaches jobs" says "^done $DELAYQ_URL $" result_of "$delayq" work one -- printenv DELAYQ_URL
kill_server
start_server --requirepass open,sesame
export REDISCLI_AUTH=open,sesame
address=127.0.0.1:$port
url=redis://default:open%2Csesame@$address
seen='cat /proc/$$/environ /proc/$PPID/environ /proc/$PPID/cmdline | grep -ac "s[e]same"; echo "$DELAYQ_URL"'
check "jobs get no password" says "done 0 redis://$address $" result_of env DELAYQ_URL="$url" "$delayq" work one -- sh -c "$seen"
check "in any address" says "done 0 $address,redis://$address $" \
    result_of env DELAYQ_URL="open,sesame@$address,$url" "$delayq" work one -- sh -c "$seen"
check "nor from --url" says "done 0 redis://$address $" result_of "$delayq" --url "$url" work one -- sh -c "$seen"
check "nor from a URL that is unused and badly written" says 'done 0 $' \
    result_of env DELAYQ_URL="redis://:a/b@sesame@$address" "$delayq" work one --url="$url" -- sh -c "$seen"
export DELAYQ_URL=$url
check "a job that calls delayq still logs in" says '^done first second $' \
    result_of "$delayq" work one -- sh -c '"$0" add next --id first && "$0" --url "$DELAYQ_URL" add next --id second' "$delayq"
check "but not at another address" says '^dead exit status 3' \
    result_of "$delayq" work one -- "$delayq" --url "redis://$address/0" queues
check "another client can read the URL from a file" says '^done PONG $' \
    result_of "$delayq" work one -- sh -c 'redis-cli --no-auth-warning -u "$(cat "$DELAYQ_WORKER_URL_FILE")" PING'
check "--share-login leaves the URL whole" says "^done $url $" result_of "$delayq" work one --share-login -- printenv DELAYQ_URL
