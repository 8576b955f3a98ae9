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
    "$delayq" work "$@" -- sh -c 'echo "$DELAYQ_QUEUE" >>order' &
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
check "a timeout of months is refused" exits 2 timeout 5 "$delayq" work q --timeout P5M -- true

# result_of COMMAND...: what a worker makes of one job in the queue "one".
result_of() {
    local worker
    cli ENQUEUE one x ID k REPLACE KEEP 1h ATTEMPTS 1 >/dev/null
    env -u REDISCLI_AUTH "$@" >/dev/null &
    worker=$!
    cli BRESULT one k TIMEOUT 10s
    kill "$worker"
    wait "$worker"
}
check "without --, the second word is the command" says "warning: there is no --, so 'echo' .* done hi $" result_of "$delayq" work one echo hi
check "a queue may follow --" says '^done hi $' result_of "$delayq" work -- one echo hi
check "work takes durations in words" says ' dead timed out' \
    result_of "$delayq" work one --lease '5 minutes' --timeout PT0.1S -- sleep 600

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
check "but not at another address" says ' dead exit status 3' \
    result_of "$delayq" work one -- "$delayq" --url "redis://$address/0" queues
check "another client can read the URL from a file" says '^done PONG $' \
    result_of "$delayq" work one -- sh -c 'redis-cli --no-auth-warning -u "$(cat "$DELAYQ_WORKER_URL_FILE")" PING'
check "--share-login leaves the URL whole" says "^done $url $" result_of "$delayq" work one --share-login -- printenv DELAYQ_URL
