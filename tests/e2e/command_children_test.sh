#!/usr/bin/env bash
# The delayq command's parents and children, its wait, and a worker's progress.
# shellcheck disable=SC2016,SC2119
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit
start_server

add() {
    "$delayq" add "$@" >/dev/null
}
answer_next() {
    cli "$2" "$1" "$(cli TAKE "$1" | sed -n 4p)" "${@:3}" >/dev/null
}
add_lines() {
    printf '\xef\xbb\xbfcat\r\n\r\ndog\r\nfox' | "$delayq" add resize --lines "$@"
}
on_terminal() {
    script -qec "$(printf '%q ' "$@")" /dev/null </dev/null
}
# Starts a wait, and returns once that has looked at the job.
begin_wait() {
    "$delayq" wait "$@" --timeout 30s >said 2>&1 &
    waiter=$!
    eventually says "name=delayq-wait[^ ]*:$waiter [^=]*(=[^=]*){0,30}cmd=bresult" cli CLIENT LIST
}

add albums --id a/7 --paused --keep 1h
check "each line is a child" says '^(@[^ ]+ ){3}$' add_lines --parent a/7 --parent-queue albums
check "as it was typed" says '"cat".*"dog".*"fox"' "$delayq" ls resize --json
check "a parent is sought in the same queue" says "no job 'a/7' in queue 'resize'.*--parent-queue.*not added: line 1-4," add_lines --parent a/7
check "a queue is no parent" says 'needs --parent' "$delayq" add resize --parent-queue albums
check "lines have no one id" exits 2 add_lines --id k
"$delayq" resume albums a/7 >/dev/null
answer_next resize ACK RESULT small
check "ls tells what a parent waits for" says 'waits for children: 1 of 3 done' "$delayq" ls albums
check "and a child's parent" says 'PARENT.* albums a/7 ' "$delayq" ls resize
check "a terminal gets a bar" says '\[#{8}\.{16}\] 1 of 3 done' on_terminal "$delayq" wait albums a/7 --timeout 50ms
check "a wait times out" exits 8 "$delayq" wait albums a/7 --timeout 50ms
answer_next resize NACK DEAD ERROR blurred
check "failed children come first" says 'dead .*blurred .*ready .*done .*small' "$delayq" children albums a/7
check "show says what helps" says '1 of 3 done, 1 failed .*delayq skip-failed albums a/7' "$delayq" show albums a/7
check "a wait ends when the job is held" exits 9 "$delayq" wait albums a/7
check "unless it is to go on" says '^[^[]*is held by[^[]*time is up' "$delayq" wait albums a/7 --keep-waiting --timeout 50ms
check "dead children are retried" says '^retried 1 job' "$delayq" retry albums a/7 --children
answer_next resize NACK DEAD
check "or skipped" says '^skipped 1 job' "$delayq" skip-failed albums a/7
check "once" exits 4 "$delayq" skip-failed albums a/7

begin_wait albums a/7
kill_server
start_server
answer_next resize ACK
answer_next albums ACK RESULT told
check "a wait outlasts a restart" wait "$waiter"
check "and is quiet in a pipe" test ! -s said
check "its JSON has the result" says '"outcome":"done","text":"told"' "$delayq" wait albums a/7 --json

add top --id t --keep 1h
add middle --id m --parent t --parent-queue top
add low --id l --parent m --parent-queue middle
add extra --id e --parent t --parent-queue top --optional
check "a child may be optional" says 'optional yes' "$delayq" show extra e
answer_next low NACK DEAD
check "a hold further down is found" says 'middle m is held' "$delayq" wait top t --timeout 30s
check "a dead job's status" exits 5 "$delayq" wait low l
check "a retry of a parent points to --children" says "no dead job 't'.* --children" "$delayq" retry top t
check "and of any other job does not" says "no dead job 'e' in that queue $" "$delayq" retry extra e
check "the advice has a retry" says '1 failed.* see them.* retry the dead.* go on' "$delayq" show middle m
add middle --id alone
add low --id removed --parent alone --parent-queue middle
cli CANCEL low removed >/dev/null
check "but not for a removed child" says '1 removed\) +go on without' "$delayq" show middle alone
check "a tree is cancelled" says 'cancelled 1 job with its children' "$delayq" cancel top t --children
check "to its last level" exits 4 "$delayq" wait low l

add late --id k --keep 1h --maxlate 1ms
check "an expired job's status" exits 6 "$delayq" wait late k --timeout 30s
add brief --id k
begin_wait brief k
cli CANCEL brief k >/dev/null
check "a job that leaves no outcome is no success" exits 10 wait "$waiter"

add albums --id p --paused
add copy --id k --parent p --parent-queue albums --backoff 0
"$delayq" work copy -- sh -c 'echo "$DELAYQ_PARENT_QUEUE $DELAYQ_PARENT_ID from $DELAYQ_PROGRESS"
    [ -z "$DELAYQ_PROGRESS" ] || exit 0
    echo "row 1/4" >&3
    until [ -e go ]; do sleep 0.02; done
    printf "row 2/4\nrow 3/4\nrow 9" >&3
    exit 1' >/dev/null 2>&1 &
check "a command reports progress as it runs" eventually says '\[#{6}\.{18}\] row 1/4' on_terminal "$delayq" wait copy k --timeout 50ms
touch go
check "the next attempt gets its last whole line, and the parent" says '"text":"albums p from row 3/4' "$delayq" wait copy k --json --timeout 30s
kill $!
wait $!

cli ENQUEUE wide x ID all PAUSED >/dev/null
seq 120 | sed 's/.*/ENQUEUE wide & PARENT wide all/' | cli >/dev/null
check "with --json, all children are listed" test "$("$delayq" children wide all --json | grep -o parent-id | wc -l)" = 120
