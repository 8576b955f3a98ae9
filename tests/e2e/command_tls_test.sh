#!/usr/bin/env bash
# The delayq command over TLS: whom it trusts, and what it shows of itself.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit

# certify NAME [AUTHORITY [HOSTS]]
certify() {
    openssl req -x509 -newkey ed25519 -nodes -days 1 -subj "/CN=$1" -keyout "$1.key" -out "$1.pem" \
        ${2:+-CA "$2.pem" -CAkey "$2.key"} ${3:+-addext "subjectAltName=$3"} 2>/dev/null
}
certify authority
certify stranger
certify friend authority
certify named authority DNS:localhost
certify numbered authority IP:127.0.0.1
until tls_port=$(free_port) && ((tls_port != port)); do :; done

# serve NAME ARGUMENT...
serve() {
    start_server --tls-port "$tls_port" --tls-cert-file "$1.pem" --tls-key-file "$1.key" \
        --tls-ca-cert-file authority.pem "${@:2}"
}

# at HOST ARGUMENT...
at() {
    "$delayq" --url "rediss://$1:$tls_port" "${@:2}"
}

serve named --tls-auth-clients no
check "a name that fits" says '^a $' at localhost --cacert authority.pem add q x --id a --keep 1h
check "an address that the certificate lacks" says 'not trusted: IP address mismatch' \
    at 127.0.0.1 --cacert authority.pem add q x
check "another authority" says 'not trusted' at localhost --cacert stranger.pem add q x
check "one that the system does not know" says 'not trusted' at localhost add q x
check "which is as if unreachable" exits 3 at localhost add q x
check "the system's authorities count" env SSL_CERT_FILE=authority.pem "$delayq" --url "rediss://localhost:$tls_port" queues
check "TLS on the plain port" says 'does not speak TLS' "$delayq" --url "rediss://localhost:$port" queues
check "a reload tells of the certificates" says 'reloaded the configuration and the certificates;' reload
check "no TLS on the TLS port" exits 3 "$delayq" --url "redis://localhost:$tls_port" add q x
check "none of those added a job" says '^1 $' cli DBSIZE
kill_server

echo 'user worker on >secret ~q +@consume' >users.acl
echo secret >password
serve numbered --aclfile users.acl
friend=(--cacert authority.pem --cert friend.pem --key friend.key --password-file password)
check "an address that fits, with a client's certificate" at worker@127.0.0.1 "${friend[@]}" show q a
check "a name that the certificate lacks" says 'not trusted: hostname mismatch' at worker@localhost "${friend[@]}" show q a
check "no certificate of the client" exits 3 at worker:secret@127.0.0.1 --cacert authority.pem show q a
check "a stranger's" exits 3 at worker:secret@127.0.0.1 --cacert authority.pem --cert stranger.pem --key stranger.key show q a
check "a key that does not fit" says "cannot read the client's certificate and its key" \
    at 127.0.0.1 --cacert authority.pem --cert friend.pem --key stranger.key show q a
"$delayq" --url "rediss://worker@127.0.0.1:$tls_port" "${friend[@]}" work q -- cat >worker.log 2>&1 &
check "a worker runs the job" at worker@127.0.0.1 "${friend[@]}" wait q a --timeout 30s
