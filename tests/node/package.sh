#!/usr/bin/env bash
# Installs the library outside the checkout in the two ways of docs/node.md, and runs its examples.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

library=$top/client-lib/node
export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true
export DELAYQ_SERVER=$top/${BUILD:-build}/delayq-server

# example FILE PATTERN: the page's first block of JavaScript that fits the pattern.
example() {
    awk -v pattern="$2" '/^```js$/ { block = ""; inside = 1; next }
        inside && /^```$/ { inside = 0; if (block ~ pattern) { printf "%s", block; exit } }
        inside { block = block $0 "\n" }' "$1"
}

# install_in DIRECTORY PACKAGE
install_in() {
    mkdir "$1" && cd "$1" && echo '{"type": "module"}' >package.json && npm install "$2" &&
        example "$library/README.md" import >example.js
}

# A repository of the files as they are now, since the checkout may have changes or no history.
split_branch() {
    mkdir "$scratch/source" && cd "$top" &&
        tar -c --exclude node_modules client-lib/node README.md | tar -x -C "$scratch/source" &&
        cd "$scratch/source" && git init -q && git add . &&
        git -c user.name=test -c user.email=test@localhost commit -qm source &&
        git subtree split --prefix client-lib/node --branch node
}

has_types() {
    cp "$top/tests/node/typed.ts" . &&
        "$top/tests/node_modules/.bin/tsc" --noEmit --strict --module nodenext --target es2022 \
            --typeRoots "$library/node_modules/@types" --types node typed.ts
}

start_server --appendfsync no
version=$("$DELAYQ_SERVER" --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1)
check "it packs, with the server's version" says "delayq-$version.tgz" npm pack "$library" --pack-destination "$scratch"
check "the package installs" install_in "$scratch/packed" "$scratch/delayq-$version.tgz"
check "the README's example has at most 15 lines" test "$(wc -l <example.js)" -le 15
check "it runs, and ends by itself" says '^sent to ann@example.com 0 $' bash -c 'timeout 30 node example.js; echo $?'
check "CommonJS can require it" says '^function delayq $' \
    node --no-warnings -p 'typeof require("delayq").Queue + " " + require("delayq/package.json").name'
check "TypeScript gets its types" has_types
example "$top/docs/node.md" delayq/testing >reminder.test.js
check "the manual's test passes" says '# pass 1 # fail 0' timeout 30 node --test-reporter=tap reminder.test.js

check "git subtree makes a branch of the library" split_branch
check "it installs from a git URL" install_in "$scratch/cloned" "git+file://$scratch/source#node"
check "the README's example runs there too" says '^sent to ann@example.com $' timeout 30 node example.js
check "it accepts ioredis 5" npm install ioredis@5.8
check "and runs on it" says '^sent to ann@example.com $' timeout 30 node example.js
check "no lock file names a registry" exits 1 grep '"resolved"' "$library/package-lock.json" "$top/tests/bench/node/package-lock.json"
