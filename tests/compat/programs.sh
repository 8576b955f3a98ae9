#!/usr/bin/env bash
# Runs the earlier release's protocol cases, library tests and examples against today's server.
set -u
suites=(library executor url)
objects=("${suites[@]/#/build/tests/e2e/}")
earlier=$("$(dirname "$0")/build-release.sh" build/tests/runner/run-cases \
    "${objects[@]/%/_test.o}") || exit
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
today=$top/${BUILD:-build}
cd "$earlier/.." || exit

# The cases that expected a wrong result, each with the reason.
CORRECTED=(
    # The slots that RESCHEDULE passes over were not run, and so count as missed.
    'a later RESCHEDULE passes over slots without missing them'
    # It expects QLEN to have no option, and the rest of it is in today's cases.
    'COMMAND knows arity and keys'
    # It expects a cron range that wraps to be refused, and the rest of it is in today's cases.
    'the syntax'
)

# Its test programs look for the server two directories above themselves.
mkdir -p "$scratch/tests/"{runner,e2e}
ln -s "$today/delayq-server" "$scratch"
cp "$earlier/tests/runner/run-cases" "$scratch/tests/runner"

# Exactly the corrected cases fail.
play() {
    "$scratch/tests/runner/run-cases" "$@" tests/cases/*.txt docs/recipes.md >"$scratch/played"
    grep -q '^ok ' "$scratch/played" && grep -q '^1\.\.' "$scratch/played" &&
        diff <(printf '%s\n' "${CORRECTED[@]}" | sort) \
            <(sed -n 's/^not ok [0-9]* - //p' "$scratch/played" | sort) && return
    grep -v '^ok ' "$scratch/played"
    false
}

check "its cases pass in RESP2" play
check "its cases pass in RESP3" play --resp3

# link_with LIBRARY-DIRECTORY PROGRAM OBJECT...: the objects were compiled against the earlier header.
link_with() {
    local libraries
    read -ra libraries < <(pkg-config --libs cmocka glib-2.0 hiredis libevent_core)
    cc -pthread -o "$2" "${@:3}" -L"$1" -Wl,-rpath,"$1" -ldelayq "${libraries[@]}"
}

run_suite() {
    local program=$scratch/tests/e2e/$2_test
    link_with "$1" "$program" "$earlier/tests/e2e/$2_test.o" "$earlier/"{tests/support.a,server.a} ||
        return
    if [[ $1 != "$today" || $2 != library ]]; then
        "$program"
        return
    fi

    # Exactly one fails. It plays a later program, with an unknown field where today's "group" is.
    CMOCKA_MESSAGE_OUTPUT=TAP "$program" >"$scratch/ran" 2>&1
    cat "$scratch/ran"
    grep -q '^ok 9 ' "$scratch/ran" &&
        says '^options_of_another_size_are_understood $' sed -n 's/^not ok [0-9]* - //p' "$scratch/ran"
}

run_example() {
    link_with "$1" "$scratch/$2" "$earlier/client-lib/examples/$2.o" && timeout 30 "$scratch/$2"
}

for library in earlier today; do
    for suite in "${suites[@]}"; do
        check "its ${suite}_test passes with the library of $library" run_suite "${!library}" "$suite"
    done
    rm -rf "$scratch/data"
    start_server --dir "$scratch/data"
    check "its future example runs with the library of $library" \
        says 'hello, ' run_example "${!library}" future
    check "its event_loop example runs with the library of $library" run_example "${!library}" event_loop
    kill_server
done
