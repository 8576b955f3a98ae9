# Lists the functions of delayq.h for the man page, under the header's own headings.

function flush() {
    if (names != "")
        printf ".SS %s\n%s", roff(heading), names
    names = ""
}

BEGIN { heading = "Basics" }

/^\/\* ---/ {
    flush()
    heading = $0
    gsub(/^\/\* -+ | -+( \*\/)?$/, "", heading)
}

/^[a-z]/ && !/^typedef/ && match($0, /delayq_[a-z_]+\(/) {
    names = names substr($0, RSTART, RLENGTH) ")\n"
}

END { flush() }
