# shellcheck shell=sh
# manual.sh PROGRAM VERSION PAGE [EMULATOR...]: writes a manual page from the --help of a program and
# of each of its commands.
set -eu

program=$1 version=$2 page=$3
shift 3
name=${program##*/}
# With no wrapping, each option and each paragraph is one line.
export COLUMNS=9999 LC_ALL=C

help=$("$@" "$program" --help)
all=$help
for command in $(printf '%s\n' "$help" | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p'); do
    all="$all
$("$@" "$program" "$command" --help)"
done
mkdir -p "$(dirname "$page")"
printf '%s\n' "$all" | awk -v name="$name" -v version="$version" -f "$(dirname "$0")/manual.awk" \
    >"$page.new"
mv "$page.new" "$page"
