#!/usr/bin/env bash
# Prints the map of each queue and job of a server, sorted, with a line for each field. So a later
# release, whose maps may have more fields, prints every line that an earlier one did.
#
#   tests/compat/dump.sh PORT
set -euo pipefail
export LC_ALL=C
port=$1

# Reads maps as redis-cli quotes them. A field's line starts with its queue and its job's id.
fields() {
    awk -v queue="$1" '
        function flush(i) {
            for (i = 1; i < n; i += 2) print queue, id, word[i], word[i + 1]
            n = 0
        }
        /\(empty array\)/ || /^1\) "0"$/ { next }
        /(^| )1\) "[a-z-]+"$/ && n % 2 == 0 { flush(); id = "-" }
        {
            sub(/^( *[0-9]+\) )+/, "")
            word[++n] = $0
            if (n % 2 == 0 && word[n - 1] == "\"id\"") id = $0
        }
        END { flush() }'
}

{
    echo "jobs $(redis-cli -p "$port" DBSIZE)"
    redis-cli -p "$port" QUEUES | while read -r queue; do
        redis-cli -e -p "$port" --no-raw QSTAT "$queue" | fields "$queue"
        redis-cli -e -p "$port" --no-raw JOBS "$queue" COUNT 10000 | fields "$queue"
        redis-cli -e -p "$port" --no-raw PEEK "$queue" COUNT 10000 NOPAYLOAD | fields "$queue" |
            awk '/ "id" / { print "order", ++place, $0 }'
    done
} | sort
