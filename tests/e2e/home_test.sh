#!/usr/bin/env bash
# Paths that start with a ~ which no shell has expanded.
# shellcheck disable=SC2088
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
tool=$top/${BUILD:-build}/delayq-server
export HOME=$scratch/home
mkdir "$HOME" "$scratch/work"
cd "$scratch/work" || exit

start_server '--dir=~/dq' '--unixsocket=~/socket'
check "the socket is in the home directory" says PONG redis-cli -s "$HOME/socket" PING
cli ENQUEUE q payload >/dev/null
kill_server
check "and so is the data" says ' 1 jobs' "$tool" check "$HOME/dq"
check "check finds it" says ' 1 jobs' "$tool" check '~/dq'
check "backup takes such paths" "$tool" backup '~/dq' '~/copy'
check "and so does salvage" "$tool" salvage '~/copy' '~/saved'
check "and their copy is there" says ' 1 jobs' "$tool" check "$HOME/saved"
check "an unknown user is named" says "'~no-such-user/new' is in the home of an unknown user" \
    "$tool" backup '~/dq' '~no-such-user/new'
echo 'port none' >"$HOME/delayq.conf"
check "the configuration file is found" says 'home/delayq.conf:1: port must' "$tool" '~/delayq.conf'
check "nothing is made in the working directory" test -z "$(ls -A)"

mkdir -p './~'
mv "$HOME/dq" './~/dq'
start_server '--dir=~/dq'
check "jobs in a folder named ~ are still served" says payload cli TAKE q
check "with a warning" grep -q 'warning: using ./~/dq' "$scratch/log"
