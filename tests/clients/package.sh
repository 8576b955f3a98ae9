#!/usr/bin/env bash
# make install from a copy of the tracked files, and the .deb: each must run the README's example.
# shellcheck disable=SC2119
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

mkdir "$scratch/clone" "$scratch/elsewhere"
git -C "$top" ls-files -z | tar -C "$top" --null -T - -c | tar -C "$scratch/clone" -x
make_in_clone() {
    make -C "$scratch/clone" -j"$(nproc)" CFLAGS=-O0 LTO= "$@"
}
cd "$scratch/elsewhere" || exit

exports_only_its_own() {
    nm --extern-only --defined-only --format=just-symbols "$@" >symbols && grep -q delayq_connect symbols &&
        ! grep -vE '^delayq_|^$|:$' symbols
}

build_examples() {
    local flags
    read -ra flags < <(pkg-config --define-prefix --cflags --libs delayq)
    cc -Wall -Wextra -Werror "$top/client-lib/examples/future.c" "${flags[@]}" -o future &&
        cc "$top/client-lib/examples/uuid.c" "${flags[@]}" -o uuid &&
        cc "$top/client-lib/examples/children.c" "${flags[@]}" -o children &&
        cc "$top/client-lib/examples/event_loop.c" "${flags[@]}" -levent_core -o event_loop &&
        c++ -Wall -Wextra -pedantic -Werror -x c++ "$top/client-lib/examples/future.c" "${flags[@]}" -o future++
}

# The lines of the README's example that start with "$ delayq".
readme_example() {
    grep -q '^\$ delayq work' "$top/README.md" &&
        sed -n 's/^\$ \(delayq .*\)/\1/p' "$top/README.md" | sed 's/^delayq work/timeout 3 &/' | bash
}

try_installation() {
    local name=$1 prefix=$2
    export PATH=$prefix/bin:$PATH LD_LIBRARY_PATH=$prefix/lib PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    SERVER=delayq-server start_server
    check "$name: the README's example runs" says 'mail.* sent to ann' readme_example
    check "$name: C and C++ programs build through pkg-config" build_examples
    check "$name: the future example" says '^hello, world $' ./future
    check "$name: the children example" says '^11 letters $' ./children
    check "$name: the event loop example" says '^ready steady go $' ./event_loop
    check "$name: the man pages are there" ls "$prefix"/share/man/man{1/delayq.1,1/delayq-server.1,3/libdelayq.3}*
}

check "make install" make_in_clone install PREFIX="$scratch/prefix" CONFIG_GROUP="$(id -gn)"
try_installation "make install" "$scratch/prefix"
check "the UUID example prints after 6 s" says '^[0-9a-f-]{14}4[0-9a-f-]{21} $' timeout 8 ./uuid
check "and then every 60" says 'every 60000 ' cli JOB uuids print-uuid
check "the shared library exports only delayq_" exports_only_its_own --dynamic "$scratch/prefix/lib/libdelayq.so"
check "so does the static one" exports_only_its_own "$scratch/prefix/lib/libdelayq.a"
check "systemd accepts the unit" systemd-analyze verify --man=no "$scratch/prefix/lib/systemd/system/delayq.service"
check "which never gives up restarting" grep -qx StartLimitIntervalSec=0 "$scratch/prefix/lib/systemd/system/delayq.service"
check "its reload checks the installed configuration" says 'is good' \
    sh -c "$(sed -n '/--check-config/s/^ExecReload=//p' "$scratch/prefix/lib/systemd/system/delayq.service")"
check "systemd accepts the unit for workers" systemd-analyze verify --man=no "$scratch/prefix/lib/systemd/system/delayq-worker@.service"
check "make uninstall" make_in_clone uninstall PREFIX="$scratch/prefix"
check "leaves only the configuration" says '^[^ ]*/etc/delayq/delayq.conf $' find "$scratch/prefix" ! -type d
kill_server
rm -r "$scratch/data"

check "make deb" make_in_clone deb
check "the package names what it needs" says 'libevent-core.*libhiredis.*tzdata' dpkg-deb --field "$scratch"/clone/build/*.deb Depends
dpkg-deb --extract "$scratch"/clone/build/*.deb "$scratch/root"
try_installation "the package" "$scratch/root/usr"
