#!/usr/bin/env bash
# A file that Redis's ACL SAVE wrote loads, and gives its users the same rights.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
cd "$scratch" || exit

redis() {
    redis-cli -s redis.sock "$@"
}

# as USER PASSWORD COMMAND...
as() {
    cli --no-auth-warning --user "$1" --pass "$2" "${@:3}"
}

touch users
redis-server --port 0 --unixsocket redis.sock --save '' --aclfile "$scratch/users" >redis.log &
eventually test -S redis.sock
check "Redis saves its users" says '^(OK ){8}$' redis <<'END'
ACL SETUSER admin on >a allkeys allchannels allcommands
ACL SETUSER viewer on >v >next ~* +@read
ACL SETUSER writer on >w ~billing:* ~mail +@write
ACL SETUSER careful on >c ~* +@all -@dangerous
ACL SETUSER watcher on nopass -@all +config|get +client|list
ACL SETUSER gone off >g ~* +@all
ACL SETUSER default off
ACL SAVE
END
kill $!
wait $!
check "with hashes for passwords" grep -qE '^user admin on .*#[0-9a-f]{64} ' users

start_server --aclfile users
check "all are there" says '^admin careful default gone viewer watcher writer $' as admin a ACL USERS
check "default is off" says NOAUTH cli QLEN mail
check "and so is gone" says WRONGPASS as gone g PING
check "writer adds to its queues" says '^@' as writer w ENQUEUE billing:eu x
check "and to no others" says NOPERM as writer w ENQUEUE other x
check "viewer reads" says '^1 $' as viewer v QLEN billing:eu
check "with either password, and does not write" says '^NOPERM' as viewer next ENQUEUE mail x
check "careful writes" says '^@' as careful c ENQUEUE other x
check "but does not configure" says NOPERM as careful c CONFIG GET port
check "watcher has one subcommand" says "^port $port \$" as watcher any CONFIG GET port
check "and not its sibling" says NOPERM as watcher any CONFIG SET maxmemory 1
kill_server
