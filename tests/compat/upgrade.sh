#!/usr/bin/env bash
# Sourced by the tests that upgrade the stored directory of format 1. They work in $scratch.

# shellcheck source=tests/support/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/harness.sh"
today=$top/${BUILD:-build}/delayq-server
fixture=$top/tests/data/format-1-full
cd "$scratch" || exit

restore_fixture() {
    rm -rf data
    cp -r "$fixture" data
}

# At the time at which the directory was left.
serve() {
    start_server --dir "$1" --test-clock 2027-01-01T00:10:00Z
}

# Prints each line that the earlier release showed and this server does not.
shows_the_stored_maps() {
    "$top/tests/compat/dump.sh" "$port" >maps &&
        ! LC_ALL=C comm -23 "$fixture.maps" maps | cut -c 1-200 | grep .
}

churn_and_check() {
    cli ENQUEUE filler "$(printf '%050000d' 0)"
    cli QDEL filler
    says 'is sound, in format 2 60 jobs' "$today" check data
}

compact_to_format_2() {
    eventually churn_and_check
}
