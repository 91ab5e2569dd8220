# shellcheck shell=bash
# progress_test.sh STREAMCTL FAST_CLOCK: long commands show progress on a terminal, and wipe it.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
for run in 1 2; do
    echo time_ms,event,context,asset >$run.csv
    for zone in a b c; do
        printf '%s\n' $run,enter,$zone, "1$run,use,$zone,$zone.bin" "9$run,leave,$zone," >>$run.csv
    done
done
printf '%s\n' asset,bytes,duration_ms {a,b,c}.bin,900, >catalog.csv
"$1" import --db stats.db 1.csv 2.csv >/dev/null

export PROGRAM=$1 CLOCK=$2
expect() {
    local shown
    shown=$(script -qec "LD_PRELOAD=\$CLOCK \"\$PROGRAM\" --db stats.db $1 >out" /dev/null) || true
    [[ $shown =~ $2:\ [1-9][0-9]% && $shown == *$'\r\e[K' && $(<out) != *"$2"* ]] ||
        { echo "FAILED: $1 shows ${shown@Q}" && exit 1; }
}

expect export "Reading runs"
expect "ship -o profile.db" "Adding up runs"
expect "report -o report.html" "Reading contexts"
expect "advise 1.csv --catalog catalog.csv" Simulating
echo ok
