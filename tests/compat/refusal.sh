#!/usr/bin/env bash
# The earlier release refuses an upgraded directory and changes nothing, and opens its backup.
set -u
earlier=$("$(dirname "$0")/build-release.sh")/delayq-server || exit
# shellcheck source=tests/compat/upgrade.sh
source "$(dirname "$0")/upgrade.sh"

contents() {
    (cd data && ls -A && sha256sum -- *)
}

refuses() {
    local before
    before=$(contents)
    exits 1 timeout 20 "$earlier" "$@" 2>refusal &&
        says 'is in a newer format than 1; use the delayq-server that wrote it' cat refusal &&
        diff <(echo "$before") <(contents) && [[ ! -e copy && ! -e copy.partial ]]
}

check_refusals() {
    check "the server refuses $1" refuses --port "$port" --dir data --test-clock 2027-01-01T00:10:00Z
    check "check refuses $1" refuses check data
    check "backup refuses $1" refuses backup data copy
    check "salvage refuses $1" refuses salvage data copy
}

restore_fixture
"$today" backup data before >/dev/null
serve data
kill_server
check_refusals "a directory that was only opened"

# As after a power cut between the naming of the new segment and the seal of the one before it.
cp "$fixture"/segment-* data
truncate --size 56 data/segment-0000000009
truncate --size 64K data/segment-0000000009
check_refusals "half an upgrade"

serve data
check "today's server finishes half an upgrade" shows_the_stored_maps
cli ENQUEUE filler x >/dev/null
kill_server
check_refusals "batches in both formats"

serve data
check "compaction leaves only format 2" compact_to_format_2
kill_server
check_refusals "a compacted directory"

SERVER=$earlier serve before
check "the earlier release opens today's backup of format 1" shows_the_stored_maps
kill_server
