#!/usr/bin/env bash
# Builds an earlier release from git history, once, and prints its build directory. Its sources
# are in the directory above that.
#
#   tests/compat/build-release.sh [TARGET...]    further targets of that release's Makefile
set -euo pipefail
cd "$(dirname "$0")/../.."

release=f768999
tree=$PWD/build/release-$release

mkdir -p build
exec 9>"$tree.lock"
flock 9
if [[ ! -d $tree ]]; then
    if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
        echo "The release $release is not in the git history of $PWD. In a shallow clone, run" \
            "'git fetch --unshallow'; a copy without .git cannot run these tests." >&2
        exit 1
    fi
    rm -rf "$tree.partial"
    mkdir "$tree.partial"
    git archive "$release" | tar -x -C "$tree.partial"
    mv "$tree.partial" "$tree"
fi

# Nothing that was set for today's build applies to it.
MAKEFLAGS='' make -s -C "$tree" -j"$(nproc)" BUILD=build CFLAGS=-O0 LTO= WERROR= SANITIZE= all "$@" |
    { grep -vE '^  (CC|AR|LINK) ' || true; } >&2
echo "$tree/build"
