# Turns the settings in `delayq-server --help` into the `form` conf, markdown or man.

function print_section(title) {
    if (form == "conf")
        printf "%s%s %s %s\n", gap, BAR, title, BAR
    else if (form == "markdown")
        printf "\n### %s\n\n| Setting | Default | Changes | Meaning |\n|---|---|---|---|\n", title
    else
        print ".SS " title
    gap = "\n"
}

function print_conf() {
    print ""
    wrap(help (mark ? " [" mark "]" : ""), "# ", 100)
    print "#" name " " (initial == "" ? "\"\"" : initial)
}

function print_markdown(    page) {
    gsub(/"/, "`", help)
    if (match(help, /docs\/[a-z-]+\.md/)) {
        page = substr(help, RSTART + length("docs/"), RLENGTH - length("docs/"))
        sub(/docs\/[a-z-]+\.md/, "[" page "](" page ")", help)
    }
    printf "| `%s` | %s | %s | %s |\n", name, initial == "" ? "none" : "`" initial "`",
        mark ? mark : "restart", help
}

function print_man() {
    print ".TP"
    print bold("--" name) " \\fI" roff(value) "\\fR"
    paragraph(help (initial == "" ? "" : " Default: " initial) (mark ? " [" mark "]" : ""))
}

function flush() {
    if (name == "")
        return
    if (form == "conf")
        print_conf()
    else if (form == "markdown")
        print_markdown()
    else
        print_man()
    name = ""
}

BEGIN { BAR = "##################################" }

/^[A-Z][a-z ]+:$/ {
    flush()
    print_section(substr($0, 1, length($0) - 1))
    in_settings = 1
}

in_settings && /^  --/ {
    flush()
    name = substr($1, 3)
    value = $2
    initial = match($0, /\(default: .*\)/) ? substr($0, RSTART + 10, RLENGTH - 11) : ""
    mark = $NF ~ /^\[/ ? substr($NF, 2, length($NF) - 2) : ""
    help = ""
}

in_settings && /^   / {
    sub(/^ +/, "")
    help = help (help == "" ? "" : " ") $0
}

END {
    flush()
    if (form == "markdown")
        print ""
}
