#!/usr/bin/env bash
# The settings file, the tables of settings and the man pages say what the programs do.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
cd "$top" || exit
build=${BUILD:-build}

# mentions PAGE: each word on standard input, of which there must be one, is in that man page.
mentions() {
    local word words=0 text
    text=$(mandoc -T ascii -O width=1000 "docs/man/$1" | sed 's/.\x08//g')
    while read -r word; do
        grep -qwFe "$word" <<<"$text" || { echo "no $word" && return 1; }
        words=$((words + 1))
    done
    ((words > 0))
}

variables_in() {
    grep -rhoP '(getenv\(|setenv\(environment, |_VARIABLE |\{(?="DELAYQ))"\K[A-Z_]+' "$@" --include='*.c'
}

check "the generator runs" scripts/docs/generate "$build" "$scratch/fresh"
for file in conf/delayq.conf docs/configuration.md docs/man/*; do
    check "$file is as 'make docs' writes it" diff -u "$file" "$scratch/fresh/$file"
done
check "the man pages are well formed" diff /dev/null <(mandoc -T lint -W warning docs/man/* 2>&1 | grep -v "missing date")

check "delayq(1) has every variable" mentions delayq.1 < <(variables_in client-lib/cli client-lib/src)
check "delayq-server(1) has every variable" mentions delayq-server.1 < <(variables_in server)
check "and every tool" mentions delayq-server.1 < <("$build/delayq-server" --help | grep -oP 'delayq-server [a-z-]+')
check "libdelayq(3) has every function" mentions libdelayq.3 \
    < <(nm --dynamic --defined-only --format=just-symbols "$build/libdelayq.so")
check "and every status" mentions libdelayq.3 < <(grep -o 'DELAYQ_E_[A-Z]*' client-lib/include/delayq.h)
