#!/usr/bin/env bash
# A store that is opened where something has changed: its time zones, or its clock.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

export TZDIR=$scratch/zones
mkdir -p "$TZDIR/Asia"
cp /usr/share/zoneinfo/tzdata.zi "$TZDIR"
cp /usr/share/zoneinfo/Asia/{Tokyo,Dubai} "$TZDIR/Asia"

start_server --test-clock 2027-01-01T00:00:00Z
{
    cli ENQUEUE q x ID held CRON '0 10 * * *' TZ Asia/Tokyo MAXLATE 12h PRIORITY 5
    cli ENQUEUE q x ID every EVERY 1d AT 2027-01-01T10:00:00 TZ Asia/Tokyo
    cli ENQUEUE q x ID once CRON @daily TZ Asia/Dubai
    cli CANCEL q once
} >/dev/null
kill_server
mv "$TZDIR/Asia" "$scratch/Asia"
start_server --test-clock 2027-01-01T02:00:00Z
check "a job whose zone is gone says so" says 'why zone-missing .* tz Asia/Tokyo' cli JOB q held
check "and is failing" says 'id held' cli FAILING q
check "ls says so" says 'held .* lacks its time zone' "$top/${BUILD:-build}/delayq" ls q
check "the log says so" grep -q 'wait for a time zone' "$scratch/log"
check "a job that needs no zone runs" says '^q every ' cli TAKE q NOACK
check "the other does not" says '^ $' cli TAKE q

cli BTAKE q NOACK >"$scratch/taken" &
mv "$scratch/Asia" "$TZDIR/Asia"
check "it goes on when the zone is back" eventually grep -qx held "$scratch/taken"
check "at its local time" says 'due 1798851600000 .* why not-due' cli JOB q held
check "and fails no more" says 'failing 0' cli QSTAT q
kill_server

rm -r "$scratch/data"
start_server
cli ENQUEUE q x DELAY 1h >/dev/null
kill_server
before=$(cat "$scratch"/data/* | cksum)
check "the test clock is refused on real jobs" says 'real clock.*--force-test-clock' \
    timeout 20 "$top/${BUILD:-build}/delayq-server" --port "$port" --dir "$scratch/data" \
    --test-clock 2099-01-01T00:00:00Z
check "and changes nothing" test "$before" = "$(cat "$scratch"/data/* | cksum)"
start_server --test-clock 2099-01-01T00:00:00Z --force-test-clock yes
check "unless it is forced" says 'ready 1' cli QSTAT q
