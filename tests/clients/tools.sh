#!/usr/bin/env bash
# Redis's own tools, and TLS, against a real server.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
cd "$scratch" || exit

start_server
check "redis-cli --pipe" says 'errors: 0, replies: 1000' cli --pipe < <(yes 'ENQUEUE q x DELAY 1h' | head -n 1000)
check "redis-cli --stat" says 'keys +mem .* 1000 +[0-9.]+[KM] +1 +0 ' timeout 1 stdbuf -oL redis-cli -p "$port" --stat
check "redis-cli -3" says 'proto 3' cli -3 HELLO
check "redis-benchmark" says '^"test".*"ENQUEUE b x","[0-9]' redis-benchmark -p "$port" -n 2000 -P 8 --csv ENQUEUE b x
check "redis-benchmark's jobs are there" says '^2000 $' cli QLEN b

terminal() {
    tmux -S "$scratch/terminal" "$@"
}
tmux -S "$scratch/terminal" -f /dev/null -D </dev/null >/dev/null 2>&1 &
eventually test -S "$scratch/terminal"
terminal new-session -d -x 400 -y 50 env REDISCLI_HISTFILE=/dev/null redis-cli -p "$port"
eventually says "$port>" terminal capture-pane -p
terminal send-keys 'help enqueue' Enter
check "redis-cli has help" eventually says 'ENQUEUE queue payload \[DELAY duration\].*summary: Add a delayed' terminal capture-pane -p
terminal send-keys 'RESCHED' Tab
check "redis-cli completes and hints" eventually says '> RESCHEDULE queue id \[DELAY' terminal capture-pane -p
terminal kill-server

exporter_port=$(free_port)
prometheus-redis-exporter -redis.addr "$DELAYQ_URL" -web.listen-address "127.0.0.1:$exporter_port" 2>/dev/null &
check "prometheus-redis-exporter" eventually says 'redis_db_keys\{db="db0"\} 3000 .* redis_up 1 ' \
    curl -s --noproxy '*' "http://127.0.0.1:$exporter_port/metrics"
kill_server

# certify NAME [AUTHORITY]
certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$1" \
        -keyout "$1.key" -out "$1.pem" ${2:+-CA "$2.pem" -CAkey "$2.key"} 2>/dev/null
}
certify authority
certify server authority
certify friend authority
certify stranger
tls_port=$(free_port)
tls=(--tls-port "$tls_port" --tls-cert-file server.pem --tls-key-file server.key --tls-ca-cert-file authority.pem)

# as NAME ARGUMENTS..., where an empty name has no certificate.
as() {
    redis-cli -p "$tls_port" --tls --cacert authority.pem ${1:+--cert "$1.pem" --key "$1.key"} "${@:2}"
}

start_server "${tls[@]}"
head -c 3000000 /dev/urandom >payload
check "TLS takes a large payload" says '^@' as friend -x ENQUEUE secret <payload
check "TLS gives it back whole" cmp -n 3000000 payload <(as friend TAKE secret | tail -n +3)
check "TLS refuses a client without a certificate" exits 1 as '' PING
check "TLS refuses another authority's certificate" exits 1 as stranger PING
check "TLS refuses plain text" exits 1 redis-cli -p "$tls_port" PING
kill_server
start_server "${tls[@]}" --tls-auth-clients optional
check "an optional certificate may be left out" says PONG as '' PING
check "an optional certificate must be good" exits 1 as stranger PING
kill_server
check "a key that does not fit is named" says 'cannot use tls-key-file friend.key' \
    "$top/build/delayq-server" --port 0 --dir data "${tls[@]}" --tls-key-file friend.key
