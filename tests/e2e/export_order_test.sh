#!/usr/bin/env bash
# Jobs with one due time keep their order through an export of several pages.
# shellcheck disable=SC2119
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

delayq=$top/${BUILD:-build}/delayq

start_server
seq 3000 | sed 's/.*/ENQUEUE q x ID job-& AT 2020-01-01T00:00:00Z/' | cli --pipe >/dev/null
cli TAKE q COUNT 7 >/dev/null
"$delayq" export >"$scratch/jobs" 2>/dev/null
cli QDEL q >/dev/null
check "the export is imported" "$delayq" import "$scratch/jobs"
check "in its order" diff <(seq -f job-%g 3000) <(cli TAKE q COUNT 3000 | grep '^job-')
