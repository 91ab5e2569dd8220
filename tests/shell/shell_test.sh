# shellcheck shell=bash
# shell_test.sh BUILD_DIR: installs the manual pages and the completion, and tries them.
set -euo pipefail

prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
cmake --install "$1/tools/shell" --prefix "$prefix" >/dev/null
PATH=$1/bin:$PATH

fail() {
    echo "FAILED: $1"
    exit 1
}

# check_page PAGE PROGRAM [COMMAND]: the page has every option that the help lists.
check_page() {
    local page=$1 option
    shift
    grep -qF "$* [OPTION...]" <<<"$page" || fail "the page lacks '$*'"
    for option in $("$@" --usage | grep -oE -- '--[a-z][a-z-]+'); do
        grep -qE -- "^ +(-., )?$option\b" <<<"$page" || fail "the page lacks '$* $option'"
    done
}

# expect_completion LINE WORDS: '^' stands for an empty last word.
expect_completion() {
    read -ra COMP_WORDS <<<"$1"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    COMP_WORDS[COMP_CWORD]=${COMP_WORDS[COMP_CWORD]#^}
    _streamd_complete "${COMP_WORDS[0]}"
    [ "${COMPREPLY[*]}" = "$2" ] || fail "'$1' completes to '${COMPREPLY[*]}', not '$2'"
}

for program in streamd streamctl streamd-bake; do
    [ -e "$1/bin/$program" ] || continue
    # shellcheck source=tools/shell/completion.sh
    source "$prefix/share/bash-completion/completions/$program"
    path=$prefix/share/man/man1/$program.1
    [ -z "$(groff -man -ww -z "$path" 2>&1)" ] || fail "groff warns about $program.1"
    page=$(groff -man -Tascii -P-cbou -rLL=300n "$path")
    check_page "$page" "$program"
    COMP_WORDS=("$program" "") COMP_CWORD=1
    _streamd_complete "$program"
    for command in "${COMPREPLY[@]}"; do
        check_page "$page" "$program" "$command"
    done
done

expect_completion "streamctl sta" "status stats"
expect_completion "streamctl --game x to" "top"
expect_completion "streamctl set --res" "--resident"
expect_completion "streamctl set a.wav --resident a" "always auto"
expect_completion "streamctl set --latency =" "low med high"
expect_completion "streamctl simulate --device = s" "sdcard ssd"
expect_completion "streamd --watch o" "on off"
expect_completion "streamd --read-only --bud" "--budget"
expect_completion "streamctl --db s" ""
expect_completion "streamctl replay ^" ""
expect_completion "streamd --rec" "--record"
expect_completion "streamd -- game --rec" ""
echo "ok"
