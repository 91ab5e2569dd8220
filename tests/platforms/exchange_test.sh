# shellcheck shell=bash
# exchange_test.sh BIN BIN: each folder has streamd and streamctl for one platform. Each platform
# makes statistics, a profile, a cache and a trace, and the other uses them.
set -Eeuo pipefail

first=$(realpath "$1") second=$(realpath "$2")
ordinary=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../assets/ordinary")
scratch=$(mktemp -d)
daemon=
trap '[ -z "$daemon" ] || kill "$daemon"; rm -rf "$scratch"' EXIT
trap 'echo "FAILED in $PWD at line $LINENO: $BASH_COMMAND"; cat daemon.log' ERR
export STREAMD_SOCKET=$scratch/socket

# Bytes over 127 sort and hash differently in code that takes char to be signed.
lossless='Über €.flac'
sounds=("$lossless" cut.ogg 5.1.opus 32k.mp3)

streamctl() {
    "$bin/streamctl" "$@"
}

# enter FOLDER BIN: each has its own copy of the assets, as a player has.
enter() {
    bin=$2
    mkdir -p "$scratch/$1/assets"
    cd "$scratch/$1"
    : >daemon.log
    (cd "$ordinary" && cp loop.flac "$OLDPWD/assets/$lossless" && cp "${sounds[@]:1}" "$OLDPWD/assets")
}

start() {
    "$bin/streamd" --config /dev/null --assets assets --budget 4M --db stats.db --cache cache "$@" \
        2>daemon.log &
    daemon=$!
    until streamctl status >/dev/null 2>&1; do
        kill -0 "$daemon"
        sleep 0.05
    done
}

stop() {
    kill "$daemon"
    wait "$daemon"
    daemon=
}

get_sounds() {
    local sound store
    mkdir -p results
    for sound in "${sounds[@]}"; do
        for store in exact compact; do
            streamctl get --store $store "$sound" >"results/$sound.$store"
        done
    done
}

# read_files FOLDER: what this platform makes of that folder's statistics, profile and trace.
read_files() {
    streamctl export --db "$1/stats.db" >results/statistics.csv
    streamctl list höhle --db "$1/profile.db" --json >results/list.json
    streamctl import "$1"/traces/*.csv --db imported.db >/dev/null
    streamctl stats höhle --db imported.db --json >results/imported.json
    streamctl simulate "$1"/traces/*.csv --assets assets --db imported.db --budget 128K \
        --device hdd --json >results/simulated.json
}

# make_files FOLDER BIN
make_files() {
    enter "$@"
    printf '%s\n' time_ms,event,context,asset,latency,x,y,z,duration_ms 0,enter,höhle,,,,,, \
        "10,use,,$lossless,low,-1.5,2,3,50" 20,use,,cut.ogg,low,4,-5.25,6,50 \
        30,use,,5.1.opus,med,,,,50 40,use,,cut.ogg,low,7,8,-9,50 100,leave,höhle,,,,,, >played.csv
    start --record traces
    streamctl replay played.csv >/dev/null
    streamctl cache --store exact >/dev/null
    streamctl cache --store compact >/dev/null
    get_sounds
    stop
    streamctl ship --db stats.db -o profile.db >/dev/null
    read_files .
    for file in statistics.csv list.json imported.json; do
        grep -q 'ber .*flac' results/$file
    done
    for sound in "${sounds[@]}"; do
        [ "$(wc -c <"results/$sound.compact")" = "$(wc -c <"results/$sound.exact")" ]
        if cmp -s "results/$sound".{compact,exact}; then false; fi
    done
}

# use_files MAKER_FOLDER BIN
use_files() {
    enter "$1-used" "$2"
    start --profile "../$1/profile.db" --shipped-cache "../$1/cache"
    streamctl list höhle --json | grep 'cut.ogg' >/dev/null
    get_sounds
    stop
    # A shipped file that was not accepted would have been decoded again, into this cache.
    [ -z "$(find . -name '*.sdcache')" ]
    read_files "../$1"
    diff -r results "../$1/results"
}

make_files first "$first"
make_files second "$second"
use_files first "$second"
use_files second "$first"
echo "ok: each platform uses the other's statistics, profile, cache and trace"
echo "ok: both decode the same compact packets to the same samples"
cmp "$scratch"/{first,second}/"results/$lossless.exact"
cmp "$scratch"/{first,second}/"results/$lossless.compact"
echo "ok: both encode a lossless file to the same compact samples"
# The lossy decoders compute in floating point, so this may differ.
for sound in "${sounds[@]:1}"; do
    cmp -s "$scratch"/{first,second}/"results/$sound.exact" || echo "note: $sound decodes differently"
done
