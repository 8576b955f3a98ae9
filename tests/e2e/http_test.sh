#!/usr/bin/env bash
# The HTTP server: its guards, its limits, the metrics, and the way to the command table.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

http_port=$(free_port)
site=http://127.0.0.1:$http_port

get() {
    curl -sS --noproxy '*' -w ' =%{http_code}' "${@:2}" "$site$1"
}

post() {
    get "/api/commands${QUERY:-}" -H "Origin: $site" --data-binary "$1"$'\r\n' "${@:2}"
}

# Sends its input as it is, and prints what comes back. Fails unless the server closes.
raw() {
    local socket
    exec {socket}<>"/dev/tcp/127.0.0.1/$http_port"
    timeout 20 cat >&"$socket"
    timeout 20 cat <&"$socket"
    local status=$?
    exec {socket}>&-
    ((status != 124))
}

lacks() {
    says '=200' "${@:2}" && ! says "$@"
}

start_server --http-port "$http_port" --metrics-max-queues 2 --test-clock 2027-01-01T00:00:00Z
check "it says where the dashboard is" grep -q "the dashboard is at $site/" "$scratch/log"
check "health" says '^ok +=200' get /healthz
check "the page forbids inline script" says "Content-Security-Policy: default-src 'none'; script-src 'self';" get / -i
check "requests can be pipelined" says '200 OK.*delayq_queues .* 404 .*200 OK.* ok $' \
    raw < <(printf 'GET %s HTTP/1.%s\r\n\r\n' /metrics 1 /none 1 /healthz 0)
check "HEAD gives no body" says '^HTTP/1.1 200 OK [^#]* HTTP/1.0 200 OK .* ok $' \
    raw < <(printf 'HEAD /metrics HTTP/1.1\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n')
check "and its own is no request" says '^HTTP/1.1 200 OK [^#]*Connection: close Date: [^/]*$' \
    raw < <(printf 'HEAD /metrics HTTP/1.1\r\nContent-Length: 25\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n')
check "an unknown path" says '=404' get /../../etc/passwd --path-as-is
check "localhost is this server" says '=200' get / -H 'Host: localhost:1234'
for host in example.org localhost.example.org 127.0.0.1.example.org example.org@localhost 192.0.2.1; do
    check "$host is not" says 'requirepass.* =403' get /metrics -H "Host: $host"
done

check "a change needs POST" says '=405' get /api/commands
check "from an origin" says '=403' get /api/commands --data-binary $'ENQUEUE m x\r\n'
for origin in null http://example.org http://127.0.0.1:1 "$site.example.org"; do
    check "that is not $origin" says '=403' get /api/commands -H "Origin: $origin" --data-binary $'ENQUEUE m x\r\n'
done
check "nor another site's page" says '=403' post 'ENQUEUE m x' -H 'Sec-Fetch-Site: same-site'
check "and none of those changed anything" says '^0 $' cli DBSIZE
check "a command runs" says ' one +=200' post 'ENQUEUE m 0123456789 ID one'
check "with the table's checks" says '^-ERR DELAY .*=200' post 'ENQUEUE m x DELAY 5'
check "but not every command" says "^-ERR 'SHUTDOWN' cannot be sent over HTTP -ERR 'btake' " post $'SHUTDOWN\r\nbtake m'
check "half a command is an error" says '^-ERR the request ends' post '*2'
QUERY='?excerpt=4' check "a payload can be cut" says 'payload .4 0123 .13 payload-bytes :10 ' post 'JOB m one'
check "the dashboard is no client" says 'connected_clients:0 ' post 'INFO clients'

head -c 1100000 /dev/zero >"$scratch/large"
check "a large body is refused" says '=413' get /api/commands -H "Origin: $site" --data-binary "@$scratch/large"
check "so are large headers" says '=(400|413)' get / -H "Filler: $(printf %017000d 0)"
printf 'POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%02200000d' 0 >"$scratch/large"
check "a chunk's size cannot go on for ever" raw <"$scratch/large"
check "nor hold the server up" says PONG timeout 20 redis-cli -p "$port" PING

printf '%s\n' 'ENQUEUE n x' 'CLOCK ADVANCE 7s' 'TAKE n' 'ENQUEUE n x' 'PAUSE n' | cli >/dev/null
check "jobs by state" says 'delayq_queue_jobs\{queue="m",state="ready"\} 1 ' get /metrics
printf '%s\n' 'ENQUEUE a x' 'ENQUEUE b x' 'CLOCK ADVANCE 2s' | cli >/dev/null
check "lag, but not of a paused queue" says 'lag_seconds\{queue="m"\} 9 [^ ]*queue="n"\} 0 [^ ]*\{\} 2 ' get /metrics
check "lateness" says 'lateness_seconds_bucket\{le="5"\} 0 [^ ]*le="10"\} 1 .*lateness_seconds_sum 7 ' get /metrics
check "queues past the limit are added up" says 'delayq_queue_jobs\{state="ready"\} 2 ' get /metrics
check "and take no label from an older one" lacks 'queue="a"' get /metrics
cli QDEL m >/dev/null
check "until that one goes" says 'queue="a"' get /metrics
cli CLOCK ADVANCE 4s >/dev/null
cli ENQUEUE A x >/dev/null
check "the overview puts trouble first" says ' b %.* n %.* A %' get /api/overview
check "and filters in any case" says 'stuck :1 .*well :1 .* a %.* A %' get '/api/overview?match=%61'

# Fails the next job of a queue, with any options for NACK.
fail_next() {
    cli NACK "$1" "$(cli TAKE "$1" | sed -n 4p)" "${@:2}" >/dev/null
}

printf '%s\n' 'ENQUEUE t4 x' 'ENQUEUE t4 x' 'CLOCK ADVANCE 1h' 'ENQUEUE t3 x' 'CLOCK ADVANCE 6s' \
    'ENQUEUE t0 x' 'ENQUEUE t1 x' 'ENQUEUE t2 x' 'ENQUEUE t2 x' | cli >/dev/null
fail_next t0 DELAY 1d
for queue in t1 t2 t2 t4; do fail_next $queue DEAD; done
check "the worst of each kind comes first" says ' t4 %.* t3 %.* t2 %.* t1 %.* t0 %' get '/api/overview?match=t'
check "even if there is room for only one" says 'queues \*1 \*2 .2 t4 %' get '/api/overview?match=t&count=1'
check "one kind can be asked for" says 'dead :3 .7 failing :1 .*queues \*3 .* t2 %.* t1 %.* t4 %' \
    get '/api/overview?match=t&only=dead'
check "the first rows can be left out" says 'queues \*1 \*2 .2 t2 %' get '/api/overview?match=t&skip=2&count=1'
check "or none of them" says 'queues \*1 \*2 .2 t4 %' get '/api/overview?match=t&skip=0&count=1'
check "failing jobs are counted" says 'failing_jobs\{\} 1 ' get /metrics
printf '%s\n' 'QDEL b' 'CONFIG SET metrics-max-queues 4' | cli >/dev/null
check "the worst queue gets the label that is kept for it" says 'lag_seconds\{queue="t4"\} 3606 [^ ]*\{\} 6 ' get /metrics
cli PURGE t4 ALL >/dev/null
check "and hands it on when it is well" says 'lag_seconds\{queue="t3"\} 6 [^ ]*\{\} 0 ' get /metrics
printf '%s\n' 'QSET t3 RATE 1/1h' 'ENQUEUE t3 x' 'TAKE t3 NOACK' 'CLOCK ADVANCE 2m' 'ENQUEUE t4 x' 'CLOCK ADVANCE 1s' |
    cli >/dev/null
check "dead jobs are worse than a lag that RATE asks for" says 'unattended\{queue="t2"\} 0 ' get /metrics
printf 'PURGE %s ALL\n' t0 t1 t2 | cli >/dev/null
check "a queue that its RATE holds back is not unattended" says 'unattended\{queue="t3"\} 0 ' get /metrics
cli CONFIG SET metrics-max-queues 3 >/dev/null
check "nor does its lag count for one that is" \
    says 'queue_lag_seconds\{\} 121 .*unattended\{\} 1 .*unattended_lag_seconds\{\} 1 ' get /metrics

printf '%s\n' 'CONFIG SET metrics-max-queues 100' 'ENQUEUE g x GROUP ann' 'ENQUEUE g x GROUP ann' \
    'ENQUEUE g x GROUP bob DELAY 1d' 'PAUSE g GROUP ann' 'CLOCK ADVANCE 2m' | cli >/dev/null
check "groups are counted" says 'queue_groups\{queue="g"\} 2 .*groups_held\{queue="g"\} 1 ' get /metrics
check "and have no label" lacks '"ann"' get /metrics
check "a paused group makes no lag" says 'queue_lag_seconds\{queue="g"\} 0 .*unattended\{queue="g"\} 0 ' get /metrics
check "nor trouble in the overview" says 'total :1 .5 stuck :0 ' get '/api/overview?match=g'
check "but its wait shows" says 'oldest_ready_seconds\{queue="g"\} 120 .*oldest_unpaused_seconds\{queue="g"\} 0 ' get /metrics
check "as does a paused queue's" says 'oldest_ready_seconds\{queue="n"\} [1-9].*oldest_unpaused_seconds\{queue="n"\} 0 ' get /metrics
cli RESUME g GROUP ann >/dev/null
check "until it is resumed" says 'unattended_lag_seconds\{queue="g"\} 120 ' get /metrics
printf '%s\n' 'QSET g GROUPRATE 1/1h' 'ENQUEUE g x GROUP ann' 'TAKE g NOACK' | cli >/dev/null
check "a group that its rate holds back lags, but not for want of a worker" \
    says 'queue_lag_seconds\{queue="g"\} 120 .*unattended\{queue="g"\} 0 ' get /metrics
cli ENQUEUE g x GROUP new ID new >/dev/null
check "another group's turn does not hide it" \
    says 'queue_lag_seconds\{queue="g"\} 0 .*oldest_unpaused_seconds\{queue="g"\} 120 ' get /metrics
cli CANCEL g new >/dev/null
cli QSET g GROUPRATE DEFAULT ORDERED strict >/dev/null
fail_next g DEAD
check "a dead job that blocks a group shows" \
    says 'unattended\{queue="g"\} 0 .*groups_held\{queue="g"\} 1 .*groups_blocked\{queue="g"\} 1 ' get /metrics
check "and another queue's does not" says 'groups_blocked\{queue="t1"\} 0 ' get /metrics
cli QSET g ORDERED yes >/dev/null
check "the group is free once the order is not strict" says 'groups_blocked\{queue="g"\} 0 ' get /metrics
printf '%s\n' 'PAUSE g GROUP ann' 'QSET g ORDERED strict' 'ENQUEUE g x GROUP cy ID first' | cli >/dev/null
fail_next g DEAD
check "dead jobs that hold nothing, beside a paused group, block none" \
    says 'groups_held\{queue="g"\} 1 .*groups_blocked\{queue="g"\} 0 ' get /metrics
cli ENQUEUE g x GROUP cy >/dev/null
check "until a job waits behind one" says 'groups-blocked 1 ' cli QSTAT g
cli CANCEL g first >/dev/null
check "and only while that is there" says 'groups-blocked 0 ' cli QSTAT g

for query in '' '?queue=' '?queue=none' '?queue=%' '?queue=t1&count=x'; do
    check "there are no groups at /api/groups$query" says 'largest \*0 .4 held \*0 +=200' get "/api/groups$query"
done
{ seq -f 'ENQUEUE many x GROUP g%g' 20000 && seq -f 'ENQUEUE many x GROUP g%g' 7777 7777; } | cli --pipe >/dev/null
largest='/api/groups?queue=many&count=1'
check "the largest of many groups is found" says 'age :0 .7 largest \*1 [^*]* g7777 ' get "$largest"
printf '%s\n' 'ENQUEUE many x GROUP '{new,new,new,new,g7777} 'CLOCK ADVANCE 100ms' | cli >/dev/null
check "they are not walked again at once, but the figures are fresh" \
    says 'age :100 .7 largest \*1 [^*]* g7777 [^*]* ready :3 ' get "$largest"
cli CLOCK ADVANCE 1s >/dev/null
check "and are after a rest" says 'age :0 .7 largest \*1 [^*]* new ' get "$largest"
printf '%s\n' 'QDEL many' 'ENQUEUE many x GROUP last' | cli >/dev/null
check "or when few are left" says 'largest \*1 [^*]* last ' get "$largest"

# Prints the ids of the schedules that are overdue, sorted.
overdue() {
    get /metrics | sed -n 's/^delayq_schedule_overdue_seconds{.*id="\(.*\)"} [1-9].*/\1/p' | sort
    echo end
}

send() {
    printf '%s\n' "$@" | cli >/dev/null
}

# Each has a queue of its own. 1 February 2027 is a Monday.
send 'CLOCK SET 2027-02-01T08:00:00Z' 'ENQUEUE s1 x ID every EVERY 1d DELAY 0' \
    'ENQUEUE s2 x ID cron CRON "0 8 * * mon,fri" AT 2027-02-01T08:00:00Z' \
    'ENQUEUE s3 x ID monthly EVERY 1mo AT "2027-02-01 08:00" TZ UTC CALENDAR' \
    'ENQUEUE s4 x ID never EVERY 1d DELAY 0' 'ENQUEUE s5 x ID late EVERY 1d DELAY 30d' \
    'ENQUEUE s6 x ID paused EVERY 1d DELAY 1h PAUSED' 'ENQUEUE s7 x ID dropped EVERY 1d DELAY 0 MAXLATE 1m' \
    'TAKE s1 NOACK' 'RUNNOW s2 cron' 'TAKE s2 NOACK' 'TAKE s3 NOACK'
fail_next s4 DEAD
check "a schedule's last success, or 0" \
    says 'success_timestamp_seconds\{queue="s1",id="every"\} 1801468800 .*id="never"\} 0 ' get /metrics
check "the memory of histories" says 'history_memory_used_bytes [1-9].*history_memory_max_bytes 67108864 ' get /metrics
send 'CLOCK ADVANCE 2d'
check "none is overdue within two periods" says '^end $' overdue
send 'CLOCK ADVANCE 5s'
check "and then is, also with no success ever" says '^dropped every never end $' overdue
send 'ENQUEUE s1 x ID every EVERY 1d REPLACE' 'TAKE s1 LEASE 1h'
check "neither declaring nor taking it is a success" says 'overdue_seconds\{queue="s1",id="every"\} 5 ' get /metrics
send 'ENQUEUE s4 x ID never EVERY 1d REPLACE'
check "and declaring one that never succeeded does not start its count anew" \
    says 'overdue_seconds\{queue="s4",id="never"\} 5 ' get /metrics
send 'PAUSE s1 GROUP ""' 'PAUSE s4 ID never' 'PAUSE s7' 'RESUME s6 ID paused'
check "a pause of any kind excuses it, and so does one that has just ended" says '^end $' overdue
send 'QDEL s6' 'CLOCK ADVANCE 119h'
check "cron goes by its slots" says '^end $' overdue
send 'CLOCK ADVANCE 1h'
check "up to the second" says '^cron end $' overdue
send 'TAKE s2 NOACK'
check "a success ends it" says '^end $' overdue
send 'QDEL s2' 'CLOCK ADVANCE 23d'
fail_next s5 DEAD
check "a late start counts from its first run" says '^end $' overdue
send 'CLOCK ADVANCE 28d'
check "to its second" says '^late end $' overdue
send 'CLOCK ADVANCE 1d'
check "a calendar goes by its months" says 'overdue_seconds\{queue="s3",id="monthly"\} 5 ' get /metrics
seq -f 'ENQUEUE s0 x EVERY 1h ID n%04g' 1500 | cli --pipe >/dev/null
check "schedules past the bound are counted" \
    says '^delayq_schedules 1505 delayq_schedules_overdue 2 delayq_schedules_omitted 505 $' grep '^delayq_schedules' <(get /metrics)
check "the overdue ones have series, and then the first by name" \
    says '^late monthly n0001 n0998 $' sed -n '1,3p;1000,1001p' <(get /metrics | sed -n 's/^delayq_schedule_overdue.*id="\(.*\)".*/\1/p')

# Connections that stay silent, more than the server keeps.
for _ in {1..100}; do
    exec {silent}<>"/dev/tcp/127.0.0.1/$http_port"
    oldest=${oldest:-$silent}
done
check "silent connections lock nobody out" says '=200' get /healthz
check "as the oldest have been closed" timeout 30 cat <&"$oldest"
cli CONFIG SET client-timeout 200ms >/dev/null
exec {silent}<>"/dev/tcp/127.0.0.1/$http_port"
printf 'GET / HTTP/1.1\r\nHo' >&"$silent"
check "one that stalls is closed" timeout 30 cat <&"$silent"

cli CONFIG SET client-timeout 1m requirepass 'pä:ss' >/dev/null
for path in / /app.js /metrics /api/overview /api/groups; do
    check "$path needs the password" says 'WWW-Authenticate: Basic.* =401' get "$path" -i
done
for login in default:wrong 'other:pä:ss' default: 'default:pä'; do
    check "$login will not do" says '=401' post 'PURGE a ALL' -u "$login"
done
check "with it, any name will do" says '=200' get /metrics -u 'default:pä:ss' -H 'Host: example.org'
check "another origin still will not" says '=403' get /api/commands -u 'default:pä:ss' -H 'Origin: http://example.org' -d x
check "health needs none" says '=200' get /healthz
check "a change is answered" says '^:1 +=200' post 'PURGE a ALL' -u 'default:pä:ss'
kill_server
start_server --http-port "$http_port"
check "and outlasts a crash" says '^0 $' cli QLEN a
check "a port that is taken is named" says 'http-port.*in use' \
    "$top/${BUILD:-build}/delayq-server" --port "$(free_port)" --http-port "$http_port" --dir "$scratch/other"
printf '%s\n' 'ENQUEUE drained x AT 2000-01-01T00:00:00Z'{,} 'TAKE drained' | cli >/dev/null
cli SHUTDOWN DRAIN >/dev/null 2>&1 &
check "it serves during a drain" eventually says 'draining:1' post INFO
check "which makes no queue count as limited" says 'stuck :1 .*limited :0 ' get '/api/overview?match=drained'
kill "$server"
check "it stops cleanly" wait "$server"

# scripts/run, in a tree where nothing is built and the server only prints its arguments.
mkdir -p "$scratch"/tree/{scripts,build}
cp "$top/scripts/run" "$scratch/tree/scripts"
echo 'need_packages() { :; }' >"$scratch/tree/scripts/packages.sh"
echo 'all:' >"$scratch/tree/Makefile"
printf '#!/bin/sh\necho "$@"\n' >"$scratch/tree/build/delayq-server"
chmod +x "$scratch/tree/build/delayq-server"
echo 'port 23000' >"$scratch/tree/conf"
check "scripts/run goes by the last port" says 'http-port 23000 $' "$scratch/tree/scripts/run" --port 21000 --port 22000
check "or the file's" says 'http-port 24000 $' "$scratch/tree/scripts/run" "$scratch/tree/conf"
check "which an argument overrides" says 'http-port 22000 $' "$scratch/tree/scripts/run" "$scratch/tree/conf" --port 21000
