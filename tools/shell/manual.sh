# shellcheck shell=sh
# manual.sh PROGRAM VERSION PAGE: writes a manual page from the --help of a program and of each of
# its commands.
set -eu

program=$1
name=${program##*/}
# With no wrapping, each option and each paragraph is one line.
export COLUMNS=9999 LC_ALL=C

help=$("$program" --help)
all=$help
for command in $(printf '%s\n' "$help" | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p'); do
    all="$all
$("$program" "$command" --help)"
done
mkdir -p "$(dirname "$3")"
printf '%s\n' "$all" | awk -v name="$name" -v version="$2" -f "$(dirname "$0")/manual.awk" >"$3.new"
mv "$3.new" "$3"
