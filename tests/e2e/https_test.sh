#!/usr/bin/env bash
# The dashboard and the metrics over TLS, and new certificates for them.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
cd "$scratch" || exit
http_port=$port
while ((http_port == port)); do http_port=$(free_port); done
base=https://127.0.0.1:$http_port

for name in old new; do
    openssl req -x509 -newkey ed25519 -nodes -subj "/CN=$name" -addext subjectAltName=IP:127.0.0.1 \
        -keyout "$name.key" -out "$name.pem" 2>/dev/null
done
cp old.pem server.pem
cp old.key server.key

# get TRUSTED PATH [CURL ARGUMENT...]
get() {
    curl -sS --max-time 30 --noproxy '*' --cacert "$1.pem" -w ' =%{http_code}' "${@:3}" "$base$2"
}

post() {
    get "$1" "/api/commands?excerpt=1000000" -u default:hush -H "Origin: $base" --data-binary "${@:2}"
}

printf 'http-tls yes\ntls-cert-file server.pem\ntls-key-file server.key\nrequirepass hush\n' >conf
"$top/${BUILD:-build}/delayq-server" conf --port "$port" --http-port "$http_port" --dir data \
    --segment-size 256kb 2>log &
server=$!
eventually grep -q ': ready, ' log

check "the log gives an https address" grep -q "the dashboard is at $base/" log
check "health" says '^ok =200$' get old /healthz
check "the metrics need the password" says '=401$' get old /metrics
check "and come with it" says '# TYPE delayq_.* =200$' get old /metrics -u default:hush
check "so does the page" says '</html> =200$' get old / -u default:hush
head -c 900000 /dev/zero | tr '\0' x >payload
# shellcheck disable=SC2016
printf '*5\r\n$7\r\nENQUEUE\r\n$1\r\nq\r\n$900000\r\n%s\r\n$2\r\nID\r\n$3\r\nbig\r\n' "$(<payload)" >request
check "a large request goes in" says 'big =200$' post old @request
# shellcheck disable=SC2016
printf '*3\r\n$3\r\nJOB\r\n$1\r\nq\r\n$3\r\nbig\r\n' >request
check "and a large answer comes out" test "$(post old @request | tr -cd x | wc -c)" -ge 900000
check "an answer without a length ends properly" says '^ok =200$' get old /healthz --http1.0
check "plain HTTP gets nothing" says '=000' curl -s --noproxy '*' -w '=%{http_code}' "${base/s/}/healthz"

for _ in {1..80}; do
    # shellcheck disable=SC2034
    exec {idle}<>"/dev/tcp/127.0.0.1/$http_port"
done
check "connections that never shake hands lock nobody out" says '=200$' get old /healthz

cp new.pem server.pem
check "a certificate without its key is refused" says 'nothing has changed: cannot use tls-key-file' reload
check "and the old one is still served" says '=200$' get old /healthz
cp new.key server.key
check "with its key it is taken" says reloaded reload
check "and served" says '=200$' get new /healthz
check "in the place of the old" exits 60 get old /healthz

openssl x509 -in new.pem -key new.key -days -1 -out server.pem
reload >/dev/null
check "one that has expired gets a warning" grep -q 'warning: tls-cert-file .* has expired' log
cp new.pem server.pem

echo 'http-tls-auth-clients yes' >>conf
check "checking clients needs authorities" says 'http-tls-auth-clients needs tls-ca-cert-file' reload
echo 'tls-ca-cert-file old.pem' >>conf
check "and then begins" says 'changed: tls-ca-cert-file, http-tls-auth-clients' reload
check "a client without a certificate is refused" says '=000' get new /healthz
check "and one with another's" says '=000' get new /healthz --cert new.pem --key new.key
check "a trusted one is let in" says '=200$' get new /healthz --cert old.pem --key old.key
kill "$server"
check "it stops cleanly with connections open" wait "$server"
