#!/usr/bin/env bash
# delayq work, when the server is given a password that it does not know.
# shellcheck disable=SC2119
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit

start_server
"$delayq" work q --lease 300ms -- tee -a runs >worker.log 2>&1 &
worker=$!
eventually says 'blocked_clients:1 ' cli INFO
cli CONFIG SET requirepass secret >/dev/null
export REDISCLI_AUTH=secret
cli ENQUEUE q a ID a KEEP 1h ATTEMPTS 2 >/dev/null
check "a worker that is logged in goes on" says '^done a $' cli BRESULT q a TIMEOUT 10s

eventually says 'blocked_clients:1 ' cli INFO
for id in $(cli CLIENT LIST | grep -vE 'cmd=(btake|client)' | sed -E 's/^id=([0-9]+) .*/\1/'); do
    cli CLIENT KILL ID "$id" >/dev/null
done
cli ENQUEUE q b ID b KEEP 1h >/dev/null
check "one that cannot log in to answer says so" eventually grep NOAUTH worker.log
check "and uses no attempt" says 'state ready .* attempt 0 ' cli JOB q b
cli CONFIG SET requirepass '' >/dev/null
unset REDISCLI_AUTH
check "it goes on when it can" says '^done b $' cli BRESULT q b TIMEOUT 10s
check "each job has run once" says '^ab$' cat runs
kill "$worker"
