# Functions for the other programs here.

# Plain text, as a line of a man page.
function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return (text ~ /^\./ ? "\\&" : "") text
}

function bold(text) {
    return "\\fB" roff(text) "\\fR"
}

# Prints the words in lines of up to `width` characters, each of which starts with `prefix`.
function wrap(text, prefix, width,    words, count, i, line) {
    count = split(text, words, " ")
    line = prefix words[1]
    for (i = 2; i <= count; i++) {
        if (length(line " " words[i]) > width && words[i] !~ /^\./) {
            print line
            line = prefix words[i]
        } else {
            line = line " " words[i]
        }
    }
    print line
}

function paragraph(text) {
    wrap(roff(text), "", 78)
}
