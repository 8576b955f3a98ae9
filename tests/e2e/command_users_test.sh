#!/usr/bin/env bash
# The delayq command as a user: its login, and the least rights that each subcommand needs.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
delayq=$top/${BUILD:-build}/delayq
cd "$scratch" || exit
export REDISCLI_AUTH=admin

# write_users LINE...: those, and a user for each category.
write_users() {
    local category
    for category in produce consume read manage; do
        echo "user $category on >pw ~q ~kids +@$category"
    done >users.acl
    printf '%s\n' 'user none on >pw ~q ~kids' 'user open on nopass ~q +@read' 'user a@b on >p:/w ~q +@read' "$@" >>users.acl
}

load_users() {
    write_users "$@"
    cli ACL LOAD >/dev/null
}

# with LOGIN ARGUMENT...
with() {
    "$delayq" --url "redis://$1@127.0.0.1:$port" "${@:2}"
}

is_refused() {
    says 'NOPERM User none ' with none:pw "$@" && exits 1 with none:pw "$@"
}

# needs USER ARGUMENT...: one with no rights is told so, and that user is enough.
needs() {
    check "${*:2}: is refused" is_refused "${@:2}"
    check "${*:2}: needs only $1" with "$1:pw" "${@:2}"
}

write_users
start_server --aclfile users.acl --requirepass admin

check "a user and a password with signs in them" with a%40b:p%3A%2Fw queues
check "a user with no password is not taken for default" with open: queues
check "a wrong password names the user" says "WRONGPASS.*\(as the user 'read'\)" with read:bad queues
check "and exits with 3" exits 3 with read:bad queues
check "a name alone is default's password" says "WRONGPASS.*the user 'default'" with read queues
check "no login" says 'NOAUTH.*the URL has no login' "$delayq" queues
check "another's queue" says "NOPERM .* 'other' queue" with produce:pw add other x

for text in 'pw' 'pw\n' 'pw\r\n' '\xef\xbb\xbfpw\r\n\r\n' 'pw\na note\n'; do
    printf %b "$text" >password
    check "a password file of $text" with read --password-file password queues
done
check "with a colon after the user" with read: queues --password-file=password
check "a pipe" with read --password-file <(echo pw) queues
check "default's password" "$delayq" --password-file <(echo admin) queues
check "a password in both places" says 'must have no password' with read:pw --password-file password queues
check "a file that is missing" says 'password file nothing: No such file' with read --password-file nothing queues
check "which is bad usage" exits 2 with read --password-file nothing queues
check "a directory" says 'Is a directory' with read --password-file . queues
check "an empty file" says 'is empty' with read --password-file /dev/null queues
check "UTF-16" says 'not UTF-16' with read --password-file <(printf '\xff\xfep\0w\0') queues
check "a line with no end" says 'over 16 KiB' with read --password-file <(printf %020000d 0) queues

# bury ID ARGUMENT...: adds a dead job to the queue kids.
bury() {
    cli ENQUEUE kids x ID "$@" >/dev/null
    cli NACK kids "$(cli TAKE kids | sed -n 4p)" DEAD >/dev/null
}

echo x >lines
echo '{"queue":"q","id":"hourly","cron":"0 * * * *","payload":"x"}' >schedule
echo '{"queue":"q","settings":{"concurrency":5}}' | cat - schedule >declared
echo '0 * * * * true' >table
needs produce add q x --id a --delay 1h --keep 1h --group g
check "add --lines needs only produce" with produce:pw add q --lines --delay 1h <lines
check "and is refused" says NOPERM with none:pw add q --lines <lines
needs produce pause q a
needs produce resume q a
needs manage pause q --group g
needs manage resume q --group g
needs manage set q --maxlen 100
load_users 'user applier on >pw ~q +@manage +@produce +@read +guard'
needs applier apply declared
for look in 'ls q' 'show q a' 'children q a' 'schedules q' 'history q hourly' queues 'groups q' 'set q' export; do
    read -ra words <<<"$look"
    needs read "${words[@]}"
done
needs consume show q a
needs consume children q a
check "next needs no right" with none:pw next '0 * * * *'
check "nor does crontab" with none:pw crontab q table
with read:pw export >exported 2>/dev/null
check "an export is the same for a user with few patterns" diff <(grep settings exported) <(with :admin export 2>/dev/null | grep settings)
check "and leaves out the defaults" says '"settings":\{"maxlen":100,"concurrency":5\}' cat exported
needs manage purge q all
needs manage import exported
needs produce cancel q hourly
needs produce import schedule
bury one PARENT q a
needs manage retry kids one
cli NACK kids "$(cli TAKE kids | sed -n 4p)" DEAD >/dev/null
needs manage skip-failed q a
needs manage run q a
needs manage retry kids --all
cli ACL LOG RESET >/dev/null
"$delayq" --url "redis://consume:pw@127.0.0.1:$port" work q kids -- sh -c 'echo half >&3; cat' >worker.log 2>&1 &
worker=$!
check "work needs only consume" says '^done x $' cli BRESULT q a TIMEOUT 30s
check "and is refused nothing" says '^ ?$' cli ACL LOG
needs read wait q a --timeout 30s
kill "$worker"
wait "$worker"

# The job asks the server about itself, with its worker's login.
echo old >password
load_users 'user w on >old ~jobs +@consume'
# shellcheck disable=SC2016
DELAYQ_URL=redis://w@127.0.0.1:$port "$delayq" work jobs --password-file password -- \
    sh -c 'cd / && "$0" show jobs "$DELAYQ_ID" >/dev/null && echo "$DELAYQ_ID" >>"$1"' "$delayq" "$scratch/runs" >worker.log 2>&1 &

runs() {
    cli ENQUEUE jobs x ID "$1" KEEP 1h ATTEMPTS 1 >/dev/null
    says '^done' cli BRESULT jobs "$1" TIMEOUT 30s
}

check "a job logs in by its worker's password file" runs 1
load_users 'user w on >old >new ~jobs +@consume'
echo new >next && mv next password
load_users 'user w on >new ~jobs +@consume'
cli CLIENT KILL USER w >/dev/null
check "the worker reconnects with the new password" runs 2
check "and no login has failed" exits 1 grep "'w' at .* failed to log in" log
check "a job does not send that password elsewhere" says NOAUTH env DELAYQ_WORKER_PASSWORD_FILE=password \
    DELAYQ_WORKER_PASSWORD_FOR="redis://w@127.0.0.1:$port" "$delayq" queues

load_users 'user w on >new ~other +@consume'
check "it tells of a right that it has lost" eventually grep "NOPERM .* 'jobs' queue" worker.log
load_users 'user w on >new ~jobs +@consume'
check "and goes on when that is back" runs 3
kill_server
check "it tells of an outage" eventually grep 'cannot reach' worker.log
write_users 'user w on >newer ~jobs +@consume'
start_server --aclfile users.acl --requirepass admin
check "and of a wrong password that follows" eventually grep "WRONGPASS.*'w', with the password in $scratch/password" worker.log
echo newer >next && mv next password
check "until the file is mended" runs 4
check "each job has run once" says '^1 2 3 4 $' cat runs
