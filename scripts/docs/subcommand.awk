# Turns `delayq SUBCOMMAND --help` into a part of the man page. With `common`, it prints only the
# options that all subcommands have, which it otherwise leaves out.
#
# An option that comes from the server has no text in --help. Its text is its row in the command
# reference, whose pages come first among the arguments.

function plain(text,    word) {
    gsub(/\]\([^)]*\)|\[/, "", text)
    while (match(text, /`[A-Z]+`/)) {
        word = tolower(substr(text, RSTART + 1, RLENGTH - 2))
        text = substr(text, 1, RSTART - 1) "--" word substr(text, RSTART + RLENGTH)
    }
    gsub(/`/, "", text)
    return text
}

function meaning_of(option,    key) {
    key = SOURCE[subcommand] " " toupper(option)
    if (key in meanings)
        return meanings[key]
    if (sub(/-queue$/, "", option))
        return "The queue of --" option ", if that is another."
    print "docs/commands has no row for the option " key >"/dev/stderr"
    exit 1
}

function print_option(line,    columns, sides) {
    sub(/^ +/, "", line)
    split(line, columns, /  +/)
    split(columns[1], sides, "=")
    if ((sides[1] ~ COMMON) != (common == 1))
        return
    print ".TP"
    print bold(sides[1]) (sides[2] == "" ? "" : " \\fI" roff(sides[2]) "\\fR")
    paragraph(columns[2] == "" ? meaning_of(substr(sides[1], 3)) : columns[2] ".")
}

# Indented lines are examples, and the rest is prose.
function print_details(    i, kind, before) {
    for (i = 1; i <= detail_count; i++) {
        kind = details[i] == "" ? "" : details[i] ~ /^ / ? "example" : "prose"
        if (kind != before)
            printf "%s%s%s", before == "example" ? ".EE\n" : "", kind ? ".PP\n" : "",
                kind == "example" ? ".EX\n" : ""
        if (kind == "prose")
            paragraph(details[i])
        else if (kind)
            print roff(details[i])
        before = kind
    }
    if (before == "example")
        print ".EE"
}

BEGIN {
    COMMON = "^--(url|password-file|cacert|cert|key)$"
    SOURCE["add"] = "ENQUEUE"
    SOURCE["set"] = "QSET"
    SOURCE["next"] = "CRONNEXT"
}

FILENAME ~ /\.md$/ {
    if (/^## /)
        command = $2
    if (split($0, cells, / ?\| ?/) == 5 && cells[2] ~ /^`[A-Z]+`$/)
        meanings[command " " substr(cells[2], 2, length(cells[2]) - 2)] = \
            plain(cells[4]) (cells[3] ~ /^(none)?$/ ? "" : " Default: " cells[3] ".")
    next
}

FNR == 2 {
    subcommand = $2
    sub(/^[^]]*\] */, "")
    if (!common)
        print ".SS delayq " roff(subcommand) " [OPTION...] " roff($0)
}

FNR == 4 && !common { paragraph($0 ".") }
/^Exit status:/ { part = "" }
part == "details" { sub(/, listed above if the server is reached/, "") }
part == "details" { details[++detail_count] = $0 }
part == "options" && $0 == "" { part = "details" }
part == "options" { print_option($0) }
/^Application Options:/ { part = "options" }

END {
    if (!common)
        print_details()
}
