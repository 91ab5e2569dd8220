# Turns --help into a manual page: first the program's help, and then each command's.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return text ~ /^\./ ? "\\&" text : text
}

function section(title) {
    if (title != current)
        print ".SH " title
    current = title
}

# An option or a command, and after two or more spaces what it does.
function item(line,    term) {
    sub(/^ +/, "", line)
    match(line, /  +/)
    term = RSTART ? substr(line, 1, RSTART - 1) : line
    print ".TP\n\\fB" escaped(term) "\\fR"
    if (RSTART)
        print escaped(substr(line, RSTART + RLENGTH))
}

BEGIN {
    print ".TH " escaped(toupper(name)) " 1 \"\" \"streamd " version "\" \"User Commands\""
    print ".nh\n.ad l"
}

/^Usage: / {
    usage = escaped(substr($0, 8))
    heading = ""
    if (helps++) {
        section("COMMANDS")
        print ".SS " usage
        next
    }
    getline summary
    gist = tolower(substr(summary, 1, 1)) substr(summary, 2)
    sub(/\.$/, "", gist)
    print ".SH NAME\n" escaped(name " - " gist) "\n.SH SYNOPSIS\n" usage
    section("DESCRIPTION")
    print escaped(summary)
    next
}

/^$/ { next }

/^ ?[A-Z][^.]*:$/ {
    heading = $0
    sub(/^ /, "", heading)
    next
}

/^ +-/ {
    # What the program itself takes is described once.
    if (helps > 1 && ($0 in shared))
        next
    if (helps == 1) {
        shared[$0]
        section("OPTIONS")
    }
}

/^  / {
    if (heading != "")
        print ".PP\n" escaped(heading)
    heading = ""
    item($0)
    next
}

{
    heading = ""
    if (helps == 1 && current == "OPTIONS")
        section("NOTES")
    print ".PP\n" escaped($0)
}

END {
    section("SEE ALSO")
    split("streamd streamctl streamd-bake", programs, " ")
    for (i = 1; i <= 3; i++)
        if (programs[i] != name)
            others = others (others ? ", " : "") "\\fB" escaped(programs[i]) "\\fR(1)"
    print others
}
