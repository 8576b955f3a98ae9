#!/usr/bin/env bash
# Trees go through export and import whole, and no parent runs while one is half there.
# shellcheck disable=SC2119
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit

start_empty() {
    kill_server
    rm -r data
    start_server --test-clock 2027-01-01T00:00:00Z
}
export_all() {
    "$delayq" export 2>/dev/null
}

# The queues' names sort against the tree, and the root is enqueued anew after its children.
start_server --test-clock 2027-01-01T00:00:00Z
cli >replies <<'END'
ENQUEUE z x ID "root\xff"
ENQUEUE m x ID mid PARENT z "root\xff"
ENQUEUE a x ID done PARENT m mid
TAKE a NOACK
ENQUEUE a x ID first
ENQUEUE a "" ID second PARENT m mid OPTIONAL
ENQUEUE a x ID third
ENQUEUE m y ID mid PARENT z "root\xff" REPLACE
ENQUEUE z y ID "root\xff" REPLACE
ENQUEUE plain x ID alone
END
check "the server takes all that" exits 1 grep 'ERR\|NOJOB' replies
check "a whole export has no warning" says '^delayq: exported 7 jobs $' sh -c "'$delayq' export >dump"
check "parents come first" says 'alone.*id_base64.*"mid".*"done".*"first".*"second".*"third"' cat dump
check "a plain job says nothing of children" exits 1 grep 'alone.*children' dump
check "a parent that is left out is named" says 'lacks m mid, the parent of 2 of' "$delayq" export a
check "and one that loses children" says 'has 0 children of m mid, which counts 2' "$delayq" export m z
check "the old format keeps a parent from running" says '"children":1.*will refuse the lines of 4 jobs' "$delayq" export --old-format

start_empty
head -n 4 dump | "$delayq" import >/dev/null
check "half an import holds the parent" says '"child-failed".*"children-missing" [0-9]+\) \(integer\) 1 ' cli --no-raw JOB m mid
check "a second run finishes it" says 'imported 3 jobs.* 4 already there; 0 bad' "$delayq" import dump
check "to the same jobs" diff <(sort dump) <(export_all | sort)
check "in their order" says '^first second third $' grep -E '^(first|second|third)$' <(cli TAKE a COUNT 9)

start_empty
check "children may come first" says 'imported 7 jobs.* 0 bad' "$delayq" import <(tac dump)
check "with the same result" diff <(sort dump) <(export_all | sort)

start_empty
check "a child without its parent is a bad line" says "line 2: there is no job 'mid' in queue 'm'.*imported 2 jobs.* 2 bad" \
    "$delayq" import <(grep -E '"id":"(done|first|second|third)"' dump | sed '1{h;d};2G')

cat >typed <<'END'
{"queue":"b","payload":"x","parent":7,"parent-queue":"c","optional":true}
{"queue":"c","payload":"x","parent-id":"7"}
{"queue":"c","payload":"x","id":7,"paused":true}
END
check "a person's lines name parents" says 'imported 3 jobs' "$delayq" import typed
check "and are there once" says '3 already there' "$delayq" import typed
check "as children" says 'children 2' cli JOB c 7
