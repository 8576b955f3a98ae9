#!/usr/bin/env bash
# shellcheck disable=SC2119 # start_server takes flags for the server, and this test needs none
# Every link and anchor works, in the checkout and installed, and so does the library's first program.
set -u
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
cd "$top" || exit
prefix=$scratch/root/usr

html_of() {
    cmark-gfm --extension table "$1"
}

# As GitHub makes them: a heading that comes again gets a number.
anchors_of() {
    html_of "$1" | sed -nE '/^<h[1-6]>/{s/<[^>]*>|&[a-z]+;|[^[:alnum:] _<-]//g; s/ /-/g; s/.*/\L&/p}' |
        awk '{ print $0 (seen[$0]++ ? "-" seen[$0] - 1 : "") }'
}

# link_works ROOT PAGE LINK
link_works() {
    local path=${3%%#*} target=$1/$2
    [[ -z $path ]] || target=$(realpath --quiet --canonicalize-existing "${target%/*}/$path") || return
    [[ $target/ == "$1"/* ]] || return
    [[ $3 != *#* ]] || [[ $'\n'${anchors[$target]:=$(anchors_of "$target")}$'\n' == *$'\n'"${3#*#}"$'\n'* ]]
}

# Prints the links that do not work, of the pages under ROOT that standard input names.
broken_links() {
    local root page link
    local -A anchors
    root=$(realpath "$1")
    while read -r page; do
        while read -r link; do
            [[ $link == *:* ]] || link_works "$root" "$page" "$link" || echo "$page: $link"
        done < <(html_of "$root/$page" | grep -oP '<(a href|img src)="\K[^"]*' | sort -u)
    done
}

mkdir "$scratch/sample"
printf '%s\n' '# A job, "so"' '# Twice' '# Twice' '[a](#a-job-so) [b](a.md#twice-1) [c](https://example.org)' \
    '[d](#thrice) [e](b.md) ![f](b.png) [g](../sample/..)' >"$scratch/sample/a.md"
check "the check finds just the broken links of a sample" diff <(broken_links "$scratch/sample" <<<a.md | LC_ALL=C sort) \
    <(printf 'a.md: %s\n' '#thrice' ../sample/.. b.md b.png)

git ls-files '*.md' >"$scratch/pages"
check "git lists the pages" grep -qx README.md "$scratch/pages"
check "every link works in the checkout" diff /dev/null <(broken_links . <"$scratch/pages")

check "make install" make install BUILD="${BUILD:-build}" DESTDIR="$scratch/root" PREFIX=/usr
check "installs every page" diff <(LC_ALL=C sort "$scratch/pages") \
    <(find "$prefix/share/doc/delayq" -name '*.md' -printf '%P\n' | LC_ALL=C sort)
check "every link works there" diff /dev/null <(broken_links "$prefix/share/doc/delayq" <"$scratch/pages")

# first_block LANGUAGE: of docs/library.md
first_block() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`\$/q; /^\`\`\`/!p}" "$top/docs/library.md"
}

cd "$scratch" || exit
first_block c >mail.c
first_block console >transcript
start_server
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$scratch/root LD_LIBRARY_PATH=$prefix/lib
export CPATH=$prefix/include LIBRARY_PATH=$prefix/lib
check "the library's first program compiles without a warning" cc -std=c11 -Wall -Wextra -Werror -fsyntax-only mail.c
check "and prints what its page says" diff <(grep -v '^\$' transcript) \
    <(sed -n 's/^\$ //p' transcript | timeout 30 bash -e 2>&1 || echo failed)

check "make uninstall" make -C "$top" uninstall DESTDIR="$scratch/root" PREFIX=/usr
check "removes the manual" test ! -e "$prefix/share/doc/delayq"
