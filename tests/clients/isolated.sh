#!/usr/bin/env bash
# In namespaces of its own: a real file system that fills up, and a client that is not on loopback.
set -u
if [[ ${1:-} != inside ]]; then
    ((EUID == 0)) || as_root=--map-root-user
    exec unshare ${as_root:+"$as_root"} --mount --net "$0" inside
fi
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
PATH=$PATH:/sbin
ip link set lo up
ip address add 192.0.2.1/32 dev lo
mkdir "$scratch/data"
mount -t tmpfs -o size=96m tmpfs "$scratch/data" || { failures=1 && exit; }

fill() {
    yes "ENQUEUE q $(printf %01000d 0)" | head -n 120000 | cli --pipe >/dev/null 2>&1
    cli QLEN q
}

drain() {
    local receipts
    while receipts=$(cli TAKE q COUNT 500 | grep '^r-'); do
        xargs redis-cli -p "$port" ACK q <<<"$receipts" >/dev/null
    done
}

# get HOST PATH [CURL ARGUMENT...]
get() {
    curl -sS --noproxy '*' -w ' =%{http_code}' "${@:3}" "http://$1:8479$2"
}

start_server --segment-size 8mb --bind '*'
first=$(fill)
echo "# note: 96 MiB took $first jobs of 1000 bytes"
check "a full disk refuses new jobs" says '^FULL .*disk' cli ENQUEUE q "$(printf %01000d 0)"
check "and INFO says so" says log_disk_full:1 cli INFO
head -c 96M /dev/zero >"$scratch/data/other" 2>/dev/null
kill_server
start_server --bind '*' --http-port 8479 --http-bind '*'
check "it starts again with no free space, and has every job" says "^$first \$" cli QLEN q
drain
check "workers drain everything" says "jobs_ready:0 jobs_leased:0 .*total_acked:$first " cli INFO jobs
check "new jobs are accepted again unaided" eventually says '^@' cli ENQUEUE q x
check "and about as many fit" test "$(fill)" -gt $((first * 2 / 3))

check "protected mode refuses another machine" says '^DENIED' cli -h 192.0.2.1 PING
for path in / /metrics /healthz; do
    check "and its request for $path" says 'protected.* =403' get 192.0.2.1 "$path" -H 'Host: localhost'
done
check "the address in the log is on loopback" grep -q 'the dashboard is at http://127.0.0.1:8479/' "$scratch/log"
check "which is let in" says '=200' get 127.0.0.1 /
cli CONFIG SET protected-mode no >/dev/null
check "without protected mode, so is the other machine" says '=200' get 192.0.2.1 /
cli CONFIG SET protected-mode yes requirepass secret >/dev/null
check "a password lets it in" says PONG cli -h 192.0.2.1 -a secret PING
check "over HTTP too" says '=200' get 192.0.2.1 /metrics -u default:secret
kill_server
umount "$scratch/data"
