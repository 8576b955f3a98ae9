#!/usr/bin/env bash
# Gives a server every kind of thing that format 1 stores. The server must be empty, with its test
# clock at 2027-01-01T00:00:00Z; the clock is left ten minutes later.
#
#   tests/compat/fill.sh PORT
set -euo pipefail
port=$1

say() {
    redis-cli -e -p "$port" "$@" >/dev/null
}

# take QUEUE [OPTION...]: prints the receipt.
take() {
    redis-cli -e -p "$port" TAKE "$@" | sed -n 4p
}

# answer QUEUE ACK|NACK [OPTION...]
answer() {
    say "$2" "$1" "$(take "$1")" "${@:3}"
}

compactions() {
    redis-cli -p "$port" INFO persistence | tr -d '\r' | sed -n 's/^log_compactions://p'
}

# Each of these takes a prefix for the names of its queues.

settings() {
    say QSET "$1-set" LEASE 1m ATTEMPTS UNLIMITED BACKOFF 2s KEEP 1h MAXLEN 9 CONCURRENCY 3 \
        RATE 5/1m KEEPDEAD 7d
    say ENQUEUE "$1-set" inherits ID k
    say PAUSE "$1-set"
    say QSET "$1-reset" ATTEMPTS 4 MAXLEN 2
    say QSET "$1-reset" MAXLEN DEFAULT
}

options() {
    say ENQUEUE "$1-once" plain
    say ENQUEUE "$1-once" '' ID empty DELAY 1d
    say ENQUEUE "$1-once" $'\xff\r\n"żółw"' ID $'\x01 odd' PRIORITY 1000
    say ENQUEUE "$1-once" options ID options AT '2027-01-01 12:00' TZ Europe/Paris PRIORITY -7 \
        LEASE 5s ATTEMPTS 3 BACKOFF 0 MAXLATE 1m KEEP 2m
    say ENQUEUE "$1-once" past ID past AT 2026-06-01T00:00:00Z ATTEMPTS UNLIMITED
    say ENQUEUE "$1-once" moved ID moved DELAY 1h
    say RESCHEDULE "$1-once" moved AT 2027-02-01T00:00:00Z
    say ENQUEUE "$1-once" cancelled ID cancelled
    say CANCEL "$1-once" cancelled
    say ENQUEUE "$1-once" expired ID expired MAXLATE 1s KEEP 1d
    say ENQUEUE "$1-large" "$(printf '%070000d' 1)" ID k
}

schedules() {
    say ENQUEUE "$1-cron" c ID zoned CRON '0 9 * * mon' TZ Asia/Tokyo CATCHUP TIMES 5 \
        UNTIL 2028-01-01T00:00:00Z STOPONFAIL
    say ENQUEUE "$1-cron" c ID utc CRON '* * * * *'
    say ENQUEUE "$1-cron" e ID anchored EVERY 1h AT 2027-01-01T00:30:00Z
    local from
    for from in DUE TAKE ACK; do
        say ENQUEUE "$1-$from" e ID k EVERY 10s FROM "$from" DELAY 0 ATTEMPTS 1
        answer "$1-$from" ACK RESULT first
        say CLOCK ADVANCE 35s
        answer "$1-$from" NACK ERROR once
    done
}

states() {
    local queue
    for queue in "done" dead backoff snoozed lapsed leased retried; do
        say ENQUEUE "$1-$queue" x ID k KEEP 1d BACKOFF 1h
    done
    answer "$1-done" ACK RESULT fine
    answer "$1-dead" NACK ERROR boom DEAD
    answer "$1-backoff" NACK ERROR again
    answer "$1-snoozed" NACK SNOOZE DELAY 2h
    say TAKE "$1-lapsed" LEASE 1s
    say EXTEND "$1-leased" "$(take "$1-leased")" 1d
    answer "$1-retried" NACK DEAD
    say RETRY "$1-retried" k
}

replacements() {
    local queue receipt
    for queue in waiting taken-over; do
        say ENQUEUE "$1-$queue" old ID k
        receipt=$(take "$1-$queue" LEASE 1d)
        say ENQUEUE "$1-$queue" new ID k REPLACE EVERY 1d PRIORITY 3
    done
    say ACK "$1-taken-over" "$receipt"
}

sweeps() {
    local queue
    for queue in purged revived deleted; do
        say QSET "$1-$queue" ATTEMPTS 1
        say ENQUEUE "$1-$queue" x ID dies
        answer "$1-$queue" NACK ERROR swept
        say ENQUEUE "$1-$queue" x ID ready
        say ENQUEUE "$1-$queue" x ID delayed DELAY 1d
    done
    say PURGE "$1-purged" ready
    say RETRYALL "$1-revived"
    say QDEL "$1-deleted"
    say ENQUEUE "$1-purged" x ID later
}

everything() {
    local part
    for part in settings options schedules states replacements sweeps; do
        "$part" "$1"
    done
    say CLOCK ADVANCE 195s
}

# Once to be rewritten by compaction, and once to stay as the changes that made it.
everything compacted
filler=$(printf '%020000d' 0)
while (($(compactions) < 2)); do
    say ENQUEUE filler "$filler"
    say QDEL filler
done
everything fresh
