#!/usr/bin/env bash
# delayq crontab, and the guide to replacing cron. Scripts in single quotes are for the jobs' shells.
# shellcheck disable=SC2016
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
export PATH=$top/${BUILD:-build}:$PATH TZ=UTC HOME=$scratch
cd "$scratch" || exit

# convert TEXT OPTION...: the text has printf's escapes.
convert() {
    printf %b "$1" | delayq crontab q "${@:2}"
}

ids() {
    convert "$@" | grep -o '"id":"[^"]*' | sort
}

# same FUNCTION TEXT TEXT
same() {
    local first
    first=$("$1" "$2") && [[ $first ]] && diff <(echo "$first") <("$1" "$3")
}

check "a job gets cron's habits, and no server is needed" says \
    '^\{"queue":"q","id":"backup-[0-9a-f]{10}","cron":"30 2 \* \* mon-fri","tz":"UTC","payload":"cd 2>/dev/null; /bin/backup -a","attempts":1,"maxlate":"1h"\} $' \
    convert '# nightly\n\n30 2 * * Mon-Fri /bin/backup -a\n'
check "as Windows saves it, or with tabs" same convert 'A=b\n0 1 * * * x y\n@daily z\n' \
    '\xef\xbb\xbfA = "b" \r\n \t\r\n  0\t1  *\t* *\t\tx y\r\n@DAILY z  '
check "ids outlast other places, zones and variables" same ids '0 1 * * * a\n@daily b\n' 'CRON_TZ=Asia/Tokyo\n@DAILY b\n0  1 * * * a \n'
check "and the loss of a line with the same command" says "$(ids '0 5 * * * a\n')\"" convert '0 5 * * * a\n0 6 * * * a\n'
while read -r name command; do
    check "$command is named $name" says "\"id\":\"$name-[0-9a-f]{10}\"" delayq crontab q <<<"@daily $command"
done <<'END'
pg_dump PGPASSWORD=secret pg_dump app
pg_dump A="a secret" B=$(cat $(echo secret) x) C=a\ secret env -u D E='x; secret' pg_dump
php cd /srv/app && nice -n 19 ionice -c3 /usr/bin/php artisan
run-parts test -x /usr/sbin/anacron || { cd / && run-parts /etc/cron.daily; }
sync.sh flock -w 5 /tmp/lock timeout 1h sudo -u app "$HOME/sync.sh">log 2>&1
flock flock /tmp/lock -c 'A=b/secret x'
sleep sleep 5
job $PROGRAM secret
END
check "a command starts its payload" says '"payload":"set -- .backup -a.; ' convert 'SHELL=/bin/bash\nPATH=/bin\n@daily backup -a\n'
check "a repeated line runs twice" says 'line 2: warning: it repeats.*"id":"(a-[-0-9a-f]*)".*"id":"\1-2"' convert '@daily a\n@daily a\n'
TZ=Asia/Tokyo check "the zone is the machine's until CRON_TZ" says 'Asia/Tokyo.*"tz":"Europe/Oslo".*Asia/Tokyo' \
    convert '@daily a\nCRON_TZ=Europe/Oslo\n@daily b\nCRON_TZ=\n@daily c\n'
TZ=CET-1CEST check "one without a name is asked for" says 'give --tz' convert '@daily a\n'
check "a bad zone is refused by line" says "^delayq: line 1: .*'Europe/Berln'.* line 2: .*a comment needs[^{]*$" \
    convert 'CRON_TZ=Europe/Berln\nCRON_TZ=Europe/Berlin # c\n@daily a\n'
check "or as bad usage" exits 2 convert '@daily a\n' --tz Foo
check "as is a queue without a name" exits 2 delayq crontab '' <<<'@daily a'
check "a zone may be a link, in any case" says '"tz":"US/Eastern"' convert '@daily a\n' --tz us/eastern
check "a bare % is warned of" says '^delayq: line 2: warning: % ends the command[^:]*\{' convert '@daily date +\\%F\n@daily date +%F\n'
check "what is not carried over is named by line" says \
    'line 1: warning: MAILTO.* line 2: warning: .*@reboot.* line 3: warning: .*random.* line 4: warning: .*never runs \{[^{]*"id":"d-[^{]*$' \
    convert 'MAILTO=ann\n@reboot a\n0~30 * * * * b\n0 0 31 2,4 * c\n0 0 31 2 mon d\n'
check "after a bad line nothing is printed" says \
    "^delayq: line 2: '24' is no hour delayq: line 3: the command is missing delayq: line 4: there is a sixth[^{]*$" \
    convert '@daily a\n0 24 * * * b\n0 0 * * *\n0 0 * * * * c\n'
check "and the status is 1" exits 1 convert '@often a\n'
check "a user column is suspected" says '^delayq: line 1: warning: root [^:]*--user-column delayq: line 2: warning: web-7 [^:]*\{' \
    convert '@daily root a\n@daily web-7 /usr/bin/php x\n@daily cd /srv\n@daily sync /srv\n'
check "as is the lack of one" says 'line 1: warning: echo is read as the user' convert '@daily echo hi\n' --user-column
check "a job runs for a user with no home" says '^ran $' env HOME=/nonexistent sh -c "$(convert '@daily echo ran\n' | cut -d'"' -f20)"

start_server --test-clock 2027-01-01T00:00:00Z

awk '/^## / { inside = $0 == "## Moving a whole crontab" }
    inside && /^```/ { file = file ? "" : "block" ++count; next }
    file { print >file }' "$top/docs/guides/cron.md"
cp block1 my.crontab
sed -n 's/^\$ //p' block2 >apply
convert '0 3 * * * unattended\n' | delayq apply - >/dev/null
check "the guide applies its crontab" says ' 2 added, 0 changed, 0 removed, 0 unchanged $' sh -e apply
eval "exec $(grep -o 'delayq work .*' block3)" >/dev/null 2>&1 &
cli CLOCK ADVANCE 90m >/dev/null
check "a crontab goes from file to running jobs to delayq history" eventually says \
    'TEXT done 2027-01-01 01:30:00 .* copied to /srv/backups' delayq history cron echo-844f4ac696
cli CLOCK ADVANCE 77h30m >/dev/null
report=$(grep report cron.jsonl | cut -d'"' -f8)
check "a job that fails shows its error" eventually says 'TEXT failed 2027-01-04 07:00:00 .*no disk for the report' delayq history cron "$report"
check "and waits for next week" says ' due 1799650800000 .* failures 1 ' cli JOB cron "$report"
check "runs that nobody took in time are not made up for" says ' due 1799118000000 .* runs 0 failures 0 missed 4 ' cli SCHEDULES q
sed 's|^sudo ||; s|/etc/|etc/|; /^systemctl/d' block4 | sh -e >/dev/null
check "the guide's settings for systemd start a worker" exits 124 \
    timeout 0.5 sh -c "exec delayq work idle $(sed -n 's/^WORK_ARGUMENTS=//p' etc/delayq/workers/cron.env)"
check "applying it again changes nothing" says '^0 added, 0 changed, 0 removed, 2 unchanged $' sh -e apply

mkdir "other home"
cat >my.crontab <<'END'
*/90 0-23/2,7 1-31 jan-DEC 0-7 pwd >where
GREETING = 'it is $HOME # "here" '
@hourly printf '[\%s]' "$GREETING" >variable
@hourly cat >input%one%it's 100\%
SHELL=/bin/bash
END
printf 'HOME=%s\n@hourly echo "${BASH_VERSION:+bash}" >shell\n' "$scratch/other home" >>my.crontab
echo "@hourly $(id -un) id -un >$scratch/user" | delayq crontab cron --user-column >more.jsonl
check "an edited crontab replaces the old" says ' 5 added, 0 changed, 2 removed' \
    sh -c 'delayq crontab cron my.crontab | cat - more.jsonl | delayq apply - --prune'
cli CLOCK ADVANCE 1h >/dev/null
check "a job starts in its home" eventually grep -qx "$scratch" where
check "a variable is taken as it stands" eventually grep -qxF '[it is $HOME # "here" ]' variable
check "% gives the input" eventually says "^one it's 100% $" cat input
check "SHELL and HOME count" eventually grep -qx bash "other home/shell"
check "a user column is no part of the command" eventually grep -qx "$(id -un)" user
check "an empty crontab is an error" exits 1 convert '# nothing\n'
for source in false "echo '61 * * * * x'"; do
    check "a pipeline from $source fails" exits 1 sh -c "$source | delayq crontab cron | delayq apply - --prune"
done
check "and prunes nothing" says ' 5 removed' delayq apply - --prune <<<'{"queue":"cron","settings":{}}'
