#!/usr/bin/env bash
# The metrics and the alert rules, as promtool sees them.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

http_port=$(free_port)
start_server --http-port "$http_port" --metrics-max-queues 5

scrape() {
    curl -sf "http://127.0.0.1:$http_port/metrics"
}

passes_promtool() {
    scrape >"$scratch/metrics" && promtool check metrics <"$scratch/metrics"
}

has_every_metric_of_the_rules() {
    local name
    while read -r name; do
        grep -q "^${name}[ {]" "$scratch/metrics" || { echo "no $name" && return 1; }
    done < <(grep -o 'delayq_[a-z_]*' "$top/conf/alerts.yml")
}

is_all_in_the_manual() {
    local name
    while read -r name; do
        grep -q "\`${name}\`" "$top"/docs/{monitoring,memory}.md || { echo "no $name" && return 1; }
    done < <(sed -n 's/^# TYPE \([^ ]*\) .*/\1/p' "$scratch/metrics")
}

check "an empty server's metrics pass" passes_promtool
printf 'ENQUEUE "%s" x\n' 'a\"} 1\nforged{x=\"' 'b\xff' 'b\xfe' 'b\xef\xbf\xbdff' 'c\\\x00' y z | cli --raw >/dev/null
check "and those of queues with any bytes in their names" passes_promtool
check "which each have a series of their own" says '^6 $' bash -c "grep ^delayq_queue_waiters $scratch/metrics | sort -u | wc -l"
printf 'ENQUEUE y x EVERY 1h ID "%s"\n' 'a\"} 1\nforged{x=\"' 'b\xff' 'b\xfe' 'b\xef\xbf\xbdff' 'c\\\x00' | cli --raw >/dev/null
check "and those of schedules with any bytes in their ids" passes_promtool
check "which do too" says '^5 $' bash -c "grep ^delayq_schedule_overdue $scratch/metrics | sort -u | wc -l"
check "the rules use metrics that exist" has_every_metric_of_the_rules
check "the manual lists every metric" is_all_in_the_manual
check "the rules fire when they should" promtool test rules "$top/tests/browser/alerts_test.yml"
