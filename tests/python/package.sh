#!/usr/bin/env bash
# The Python library as a package: built, installed elsewhere in two ways, and running its README.
# shellcheck disable=SC2119
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

python=/usr/bin/python3
unset PYTHONPATH
mkdir "$scratch/clone"
git -C "$top" ls-files -z client-lib/python | tar -C "$top" --null -T - -c | tar -C "$scratch/clone" -x
git -C "$scratch/clone" init -q
git -C "$scratch/clone" add .
git -C "$scratch/clone" -c user.name=test -c user.email=test@example.com commit -qm copy
cd "$scratch" || exit

# shellcheck disable=SC2016
sed -n '/^```python/,/^```$/{/^```/!p}' "$top/client-lib/python/README.md" >example.py
check "the README's example has at most 15 lines" test "$(wc -l <example.py)" -le 15
check "an sdist is built, and a wheel from that" "$python" -m build --no-isolation --outdir dist clone/client-lib/python
version=$(sed -n 's/^#define DELAYQ_VERSION "\(.*\)"/\1/p' "$top/client-lib/include/delayq.h")
start_server

try_installation() {
    local name=$1 source=$2 worker
    "$python" -m venv --system-site-packages --without-pip "$name"
    check "$name: it installs" "$name/bin/python" -m pip install --no-index --no-build-isolation "$source"
    check "$name: it is marked as typed" ls "$name"/lib/*/site-packages/delayq/py.typed
    "$name/bin/python" example.py >"$name.output" 2>&1 &
    worker=$!
    check "$name: the README's example runs" eventually says '^sent to ann@example.com $' cat "$name.output"
    kill "$worker"
    check "$name: and ends cleanly on SIGTERM" wait "$worker"
    check "$name: with its job acknowledged" says '^0 $' cli DBSIZE
}

try_installation wheel "dist/delayq-$version-py3-none-any.whl"
try_installation git "git+file://$scratch/clone#subdirectory=client-lib/python"

# example HEADING: the first program under that heading of the manual.
example() {
    awk -v heading="## $1" '$0 == heading { found = 1 } inside && /^```/ { exit } inside; found && /^```python/ { inside = 1 }' \
        "$top/docs/python.md"
}
export DELAYQ_SERVER=$top/${BUILD:-build}/delayq-server
check "the manual's example for asyncio" says '^hello, ann $' wheel/bin/python -c "$(example asyncio)"
check "the manual's example of a test" says '^reminded ann $' wheel/bin/python -c "$(example Testing)"
check "the manual's example of adding jobs" wheel/bin/python -c "$(example 'Adding jobs')"
check "adds four" says '^4 $' cli QLEN mail
