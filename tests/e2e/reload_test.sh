#!/usr/bin/env bash
# --check-config, secrets in files, and SIGHUP.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
program=$top/${BUILD:-build}/delayq-server
cd "$scratch" || exit

# refused PATTERN ARGUMENT...
refused() {
    exits 1 "$program" --check-config "${@:2}" && says "$1" "$program" --check-config "${@:2}"
}

# as USER PASSWORD COMMAND...
as() {
    cli --no-auth-warning --user "$1" --pass "$2" "${@:3}"
}

# start FILE FLAG...
start() {
    : >log
    "$program" "$@" --port "$port" --dir data --segment-size 256kb --logfile log &
    server=$!
    eventually grep -q ': ready, ' log
}

echo 'maxmemory 1mb' >conf
check "a good file passes" says '^The configuration in /.*/conf is good' "$program" --check-config conf
check "with the flag last too" "$program" conf --logfile made --check-config
check "and nothing is made" says '^check conf $' ls
check "a bad setting is named" refused 'appendfsync must be' conf --appendfsync often
echo 'user a on +purje' >users
check "so is a bad user" refused 'users:1: .*purje' --aclfile users
check "a missing certificate" refused 'tls-cert-file|TLS=no' --tls-port 1
check "a bad connection string" refused 'postgres must be|POSTGRES=no' --postgres 'hots=db'
check "and having no port" refused 'nothing to listen on' --port 0

echo 'hots=db password=hush' >secret
check "postgres-file is read" refused 'postgres must be|POSTGRES=no' --postgres-file secret
for name in requirepass postgres; do
    check "$name-file must exist" refused "cannot read the $name-file none" "--$name-file" none
    check "and stand alone" refused 'both set' "--$name-file" secret "--$name" x
done
printf ' \r\n' >secret
check "an empty secret is refused" refused 'secret is empty' --requirepass-file secret
printf '# ours\nhush\n' >secret
check "so are two lines" refused 'several lines' --requirepass-file secret
printf 's\xe9cret\n' >secret
check "and Latin-1" refused 'not in UTF-8' --requirepass-file secret
printf 'user\xc2\xa0a on\n' >users
check "a no-break space is named" refused 'users:1: .*no-break space' --aclfile users

printf 'requirepass-file secret\naclfile users\nmaxmemory 1mb\nmax-queues 5\n' >conf
printf '\xef\xbb\xbf#one "two" \r\n\r\n' >secret
echo 'user ann on >a ~* +@all' >users
start conf --slowlog-max-len 7
check "a secret is read however it was saved" says '^PONG $' as default '#one "two"' PING
check "CONFIG GET does not show it" says '^requirepass $' as ann a CONFIG GET requirepass
check "CONFIG SET takes no path" says immutable as ann a CONFIG SET requirepass-file users

as ann a CONFIG SET maxclients 50 maxmemory 3mb >/dev/null
printf 'requirepass-file secret\naclfile others\nmaxmemory 2mb\nslowlog-max-len 9\nhttp-port 1\n' >conf
echo three >secret
echo 'user bob on >b ~* +@all' >others
check "a reload names what changed" says 'changed: requirepass, aclfile, maxmemory, max-queues $' reload
check "and what cannot" grep -q 'warning: .* only with a restart: http-port$' log
check "and what CONFIG SET holds" grep -q 'as CONFIG SET left them: maxclients$' log
check "an edit holds, a removed line is the default, and flags and CONFIG SET stay" \
    says '^maxclients 50 maxmemory 2097152 max-queues 1000000 slowlog-max-len 7 $' \
    as bob b CONFIG GET maxclients maxmemory max-queues slowlog-max-len
check "the new password works" says '^PONG $' as default three PING
check "the old one does not" says WRONGPASS as default '#one "two"' PING
check "nor does the old user" says WRONGPASS as ann a PING
check "the log has no password" exits 1 grep -E 'three|"two"' log
check "a restart is asked for each time" says 'restart: http-port .*changed: none $' reload

sed -i 's/2mb/4mb/' conf
echo four >secret
echo 'user cy on >c ~* +@all' >>others
for file in conf secret others; do
    cp "$file" good
    echo nonsense >>"$file"
    check "a bad $file is named" says "cannot reload, so nothing has changed: .*$file" reload
    check "and the settings and password stay" says '^maxmemory 2097152 $' as default three CONFIG GET maxmemory
    check "and the users" says WRONGPASS as cy c PING
    mv good "$file"
done
check "once mended, all is taken" says 'changed: requirepass, maxmemory $' reload
check "the users too" says '^PONG $' as cy c PING
echo 'user di on >d ~* +@all' >>others
check "a change of users alone is told" says 'users has changed .*changed: none $' reload
check "and only once" test "$(reload | grep -cE 'users has changed|reloaded')" = 1

echo 'aclfile others' >conf
reload >/dev/null
echo '# nobody' >others
check "a file that would lock all out is bad" says 'nothing has changed: .*others defines no user' reload
check "for ACL LOAD too" says 'defines no user' as di d ACL LOAD
check "so its users stay" says '^PONG $' as di d PING
check "but with a password it is good" "$program" --check-config conf --requirepass x
echo 'user di on >d ~* +@all' >others

mv log rotated
touch log
check "the log file is reopened" says reloaded reload
mv log rotated
mkdir log
kill -HUP "$server"
check "if it cannot be, the old one says so" eventually grep -q 'cannot open the logfile log' rotated
rmdir log
touch log
: >conf
check "losing the password is a warning" says 'warning: clients no longer need a password' reload
kill "$server"
check "it stops cleanly" wait "$server"

start <(echo requirepass piped)
check "a pipe is not read again" says 'nothing has changed: .*not a regular file' reload
check "so its password stays" says NOAUTH cli PING
kill_server
