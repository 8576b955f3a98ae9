#!/usr/bin/env bash
# Has the earlier release write a data directory, and records what it shows on opening it again.
# This made tests/data/format-1-full and its .maps, which must never change.
#
#   tests/compat/make-fixture.sh DIRECTORY
set -eu
SERVER=$("$(dirname "$0")/build-release.sh")/delayq-server
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

start_server --segment-size 64kb --test-clock 2027-01-01T00:00:00Z
check "the store is filled" "$top/tests/compat/fill.sh" "$port"
cli SHUTDOWN >/dev/null
wait "$server"
mkdir "$1"
cp "$scratch"/data/segment-* "$1"

start_server --test-clock 2027-01-01T00:10:00Z
"$top/tests/compat/dump.sh" "$port" >"$1.maps"
