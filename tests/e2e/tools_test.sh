#!/usr/bin/env bash
# check, backup and salvage.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
tool=$top/${BUILD:-build}/delayq-server
cd "$scratch" || exit

# Each transaction adds a job and takes one, so every true moment has 3000.
start_server --segment-size 64kb
seq 3000 | sed 's/.*/ENQUEUE q payload-&/' | cli --pipe >/dev/null
yes $'MULTI\nENQUEUE q churn\nTAKE q NOACK\nEXEC' | cli --pipe >/dev/null 2>&1 &
churn=$!
eventually says 'log_compactions:[0-9]{2}' cli INFO persistence
for copy in 1 2 3 4 5; do
    check "backup $copy is made while the server compacts" "$tool" backup data "copy$copy"
    check "and is one moment" says 'is sound.* 3000 jobs in 1 queues' "$tool" check "copy$copy"
    check "a running server's directory can be checked" says ' 3000 jobs' "$tool" check data
done
check "but not salvaged" says "is using it.*delayq-server backup" "$tool" salvage data live

oldest_segment() {
    find data -name 'segment-*' | sort | head -n 1
}
rm data/backup.lock
check "a server makes a deleted backup.lock again" eventually test -e data/backup.lock
exec {pin}<data/backup.lock
flock -s "$pin"
oldest=$(oldest_segment)
sleep 1
check "and heeds it" test -e "$oldest"
exec {pin}<&-
eventually sh -c 'rm -f data/backup.lock && mkdir data/backup.lock'
check "one that cannot be opened is reported" eventually grep -q 'warning: cannot lock .*backup.lock' log
oldest=$(oldest_segment)
rmdir data/backup.lock
check "and segments are freed once it is mended" eventually test ! -e "$oldest"
check "which is reported too" grep -q 'backup.lock can be used again' log
kill "$churn"
check "a backup overwrites nothing" says 'copy1 exists' "$tool" backup data copy1
check "a directory without a log is refused" says 'holds no delayq log' "$tool" check .
kill_server
start_server --dir copy5
check "a backup can be served" says '^3000 $' cli QLEN q
rm copy5/backup.lock
"$tool" backup copy5 copy6 >/dev/null
check "a backup makes backup.lock again for an idle server" test -e copy5/backup.lock
check "and only for a server" test ! -e copy4/backup.lock
kill_server

start_server --dir small --segment-size 64kb
for id in first second third; do
    cli ENQUEUE q "the-$id-payload" ID "$id" >/dev/null
    seq 3000 | sed 's/.*/ENQUEUE filler x/' | cli --pipe >/dev/null
done
cli SHUTDOWN >/dev/null
wait "$server"
check "a sound log loses nothing to salvage" says '9003 jobs.*Nothing that was confirmed' "$tool" salvage small whole
cp -r small headless
printf X | dd of=headless/segment-0000000001 conv=notrunc status=none
check "nor does one with a bad header" says '9003 jobs.*Nothing that was confirmed' "$tool" salvage headless mended
check "a salvaged log keeps its segment size" says '^65536 $' stat -c %s mended/segment-0000000001
cp -r small tailless
rm "$(find tailless -name 'segment-*' | sort | tail -n 1)"
check "a missing end is reported" says 'lost: all changes after' "$tool" salvage tailless shortened

# Opening a FIFO blocks, which holds a backup still after its first segment.
cp -r small stalling
rm stalling/segment-0000000002
mkfifo stalling/segment-0000000002
"$tool" backup stalling cut &
copier=$!
eventually test -e cut.partial/segment-0000000001
check "two copies to one name are refused" says 'a copy to that name is under way' "$tool" backup small cut
kill -9 "$copier"
wait "$copier" 2>/dev/null
cp -r cut.partial renamed
check "an interrupted backup is not sound" says 'unfinished copy' "$tool" check cut.partial
check "nor served, by any name" says 'unfinished copy' timeout 10 "$tool" --port "$port" --dir renamed
check "nor salvaged" says 'unfinished copy' "$tool" salvage renamed laundered
touch cut.partial/notes
check "it is kept if it holds other files" says 'holds notes' "$tool" backup small cut
check "with all of its own" test -e cut.partial/segment-0000000001 -a -e cut.partial/unfinished
rm cut.partial/notes
chmod 755 cut.partial
check "and is otherwise replaced" "$tool" backup small cut
check "by a whole copy" says 'is sound.* 9003 jobs' "$tool" check cut
check "that is private" says '^700 $' stat -c %a cut

ln -s nowhere dangling
ln -s small alias
mkdir mounted
cp -r whole source.partial
check "a link is no destination" says 'symbolic link; name a subdirectory' "$tool" backup small dangling
if unshare -rm mount -t tmpfs none mounted 2>/dev/null; then
    check "nor is a mount point" says 'mount point; name a subdirectory' \
        unshare -rm sh -c "mount -t tmpfs none mounted && '$tool' backup small mounted"
fi
check "nor a place without a parent" says 'no directory .*/absent ' "$tool" backup small absent/new
check "nor an option" says 'no options' "$tool" backup small --force
check "nor a place in the source" says 'inside' "$tool" salvage small alias/new
check "nor one that would replace the source" says 'inside' "$tool" backup source.partial source
check "nor one that a later copy would replace" says 'for unfinished copies' "$tool" backup small new.partial
check "none of them is made" test ! -e absent -a ! -e ./--force -a ! -e small/new -a ! -e source
check "an empty name is refused" says 'cannot be empty' env -C small "$tool" check ''

# A stray file costs the jobs of the segment that it replaced, and no others.
cp -r small misplaced
cp "$(find small -name 'segment-*' | sort | tail -n 1)" misplaced/segment-0000000001
check "a segment under another's name is set aside" says 'lost: segment-0000000001, which' "$tool" salvage misplaced placed
cp -r small mixed
cp whole/segment-0000000001 mixed
check "so is another store's, even as the first" says 'lost: segment-0000000001, which' "$tool" salvage mixed unmixed
cp -r small beheaded
rm beheaded/segment-0000000001
"$tool" salvage beheaded rest >/dev/null
rest=$("$tool" check rest | grep ' jobs in ')
for copy in placed unmixed; do
    check "and the rest is $copy" says "$rest" "$tool" check "$copy"
done

LC_ALL=C sed -i 's/the-second-payload/THE-SECOND-PAYLOAD/' small/segment-*
cksum small/* >before
check "check names the damage" says 'segment-[0-9]+ is damaged at offset [0-9]+.*salvage' "$tool" check small
check "and fails" exits 1 "$tool" check small
check "a backup of damage fails" exits 1 "$tool" backup small bad
check "and leaves nothing" test ! -e bad -a ! -e bad.partial
check "salvage says what was lost" says 'lost: batch [0-9]+, the changes between [-0-9T:]+\.[0-9]{3}Z and .* 9002 jobs' "$tool" salvage small saved
check "and that older jobs may be among it" says 'older jobs' "$tool" salvage small again
check "none of them changed the directory" diff before <(cksum small/*)
start_server --dir saved
check "what was saved can be served" says 'first.*third' cli PEEK q COUNT 9
kill_server

start_server --dir ending --segment-size 64kb
cli ENQUEUE q early >/dev/null
cli ENQUEUE q the-last-payload >/dev/null
cli SHUTDOWN >/dev/null
wait "$server"
last=ending/segment-0000000001
zero_from() {
    truncate -s "$1" "$last" && truncate -s 64K "$last"
}
zero_from "$(grep -abo the-last-payload "$last" | cut -d: -f1)"
check "salvage mentions a tail that it cut" says 'lost: perhaps changes after .* tail was cut.* 1 jobs' "$tool" salvage ending torn
zero_from $(((56 + 40 + $(od -An -tu4 -j60 -N4 "$last") + 7) / 8 * 8))
check "and an end between two frames" says 'lost: perhaps changes after .* 1 jobs' "$tool" salvage ending abrupt

start_server --dir tree --segment-size 64kb
cli ENQUEUE albums x ID album PAUSED >/dev/null
for id in first second third; do
    cli ENQUEUE resize "the-$id-payload" ID "$id" PARENT albums album >/dev/null
done
cli RESUME albums ID album >/dev/null
cli TAKE resize NOACK >/dev/null
cli SHUTDOWN >/dev/null
wait "$server"
check "a log with a tree is sound" says 'is sound.* 4 jobs in 2 queues: 3 waiting.* 1 done' "$tool" check tree
LC_ALL=C sed -i 's/the-second-payload/THE-SECOND-PAYLOAD/' tree/segment-*
check "and can be salvaged without a child" says 'lost: batch.* 3 jobs' "$tool" salvage tree pruned
start_server --dir pruned
cli TAKE resize NOACK >/dev/null
check "which then holds its parent" says 'why child-failed .*children 2 children-done 2 .*children-removed 1 ' cli FAILING albums
check "until it is skipped" says '^1 $' cli SKIPFAILED albums album
check "and no longer" says '^albums album ' cli TAKE albums
kill_server
