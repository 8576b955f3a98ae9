#!/usr/bin/env bash
# A directory in format 1 shows what its own release showed, at each step of its upgrade.
set -u
# shellcheck source=tests/compat/upgrade.sh
source "$(dirname "$0")/../compat/upgrade.sh"

restore_fixture
check "check names format 1" says 'is sound, in format 1 60 jobs' "$today" check data
check "a backup is made" "$today" backup data backup-1
check "and stays in format 1" says 'is sound, in format 1 60 jobs' "$today" check backup-1
check "salvage loses nothing" says '60 jobs.*Nothing that was confirmed' "$today" salvage data salvaged-1
check "and stays in format 1" says 'is sound, in format 1 60 jobs' "$today" check salvaged-1

serve data
check "the upgrade is reported" grep -q 'upgraded .* from log format 1 to 2' log
check "the maps are as they were" shows_the_stored_maps
cli ENQUEUE filler x >/dev/null
cli QDEL filler >/dev/null
cli SHUTDOWN >/dev/null
wait "$server"
check "check names both formats" says 'in format 2, with older segments in format 1 60 jobs' "$today" check data
check "a backup of both formats is made" "$today" backup data backup-2
check "and has both" says 'in format 2, with older segments in format 1' "$today" check backup-2
check "salvage reads both" says '60 jobs.*Nothing that was confirmed' "$today" salvage data salvaged-2
check "and writes both" says 'in format 2, with older segments in format 1' "$today" check salvaged-2
for directory in data backup-2 salvaged-2; do
    serve "$directory"
    check "$directory has the same maps" shows_the_stored_maps
    kill_server
done

serve data
check "compaction carries all over to format 2" compact_to_format_2
kill_server
serve data
check "and the maps are as they were" shows_the_stored_maps
kill_server
