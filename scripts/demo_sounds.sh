# shellcheck shell=bash
# ./run demo: replays part of an OpenArena match in a fifth of the memory that the game preloads,
# first with no statistics and then after learning from three other matches.
source scripts/common.sh

[ $# -eq 0 ] || fail "this demo takes no arguments" 2
budget_percent=20
traces=examples/openarena
bin=build/release/bin
out=build/demo
pak=$out/pak0.pk3

fetch_pak() {
    local installed=/usr/share/games/openarena/baseoa/pak0.pk3
    [ ! -e "$pak" ] || return 0
    [ ! -e "$installed" ] || { ln -s "$installed" "$pak" && return; }
    has_apt || fail "missing: OpenArena's baseoa/pak0.pk3; copy it to $pak"

    step "Downloading Debian's openarena-data (44 MB) into $out"
    apt-cache show openarena-data >/dev/null 2>&1 || apt_as_root update
    (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download openarena-data) ||
        fail "cannot download openarena-data; run apt-get update, and on Ubuntu enable 'universe'"
    dpkg-deb --fsys-tarfile "$work"/openarena-data_*.deb | tar -xO ".$installed" >"$pak.part"
    mv "$pak.part" "$pak"
}

# beside_daemon DATABASE [DAEMON_OPTION]... -- COMMAND...
beside_daemon() {
    local database=$work/$1.db
    shift
    "$bin/streamd" --config /dev/null --assets "$pak" --cache "$work/cache" \
        --socket "$work/socket" --db "$database" "$@"
}

# The decoded size of everything in the preload, which is what the game keeps in memory.
measure_preload() {
    beside_daemon scratch -- xargs -a "$traces/preload.txt" -d '\n' -n 1 "$bin/streamctl" get | wc -c
}

# replay NAME
replay() {
    local name=$1
    beside_daemon "$name" --budget "$budget" --device hdd -- \
        "$bin/streamctl" replay "$traces/oa_dm4-4.csv.gz" --json \
        --wav "$out/$name.wav" >"$out/$name.json"
}

# figure NAME KEY
figure() {
    sed -nE "s/^ *\"$2\": ([0-9]+),?$/\1/p" "$out/$1.json"
}

size() {
    LC_ALL=C numfmt --to=iec-i --suffix=B --round=nearest "$1"
}

row() {
    printf '%-38s %10s %10s\n' "$@"
}

# compare LABEL KEY FORMATTER
compare() {
    row "$1" "$("$3" "$(figure cold "$2")")" "$("$3" "$(figure learned "$2")")"
}

report() {
    echo
    echo "OpenArena preloads $(size "$preload") of these sounds." \
        "streamd has a heap of $(size "$budget") ($budget_percent%), and a modelled hard disk."
    echo
    row "" cold learned
    compare "sounds played" uses echo
    compare "late" late echo
    compare "  of them low-latency" late_low echo
    compare "heap used, at most" peak_bytes size
    compare "beside the heap" overhead_bytes size
    compare "  daemon" daemon_bytes size
    compare "  shared tables" table_bytes size
    compare "  client" client_bytes size
    compare "  voices and their queues" voice_bytes size
    compare "read from the disk" bytes_read size
    echo
    echo "Listen to $out/learned.wav, and $out/cold.wav. Caveats: $traces/README.md"
}

build_release
mkdir -p "$out"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fetch_pak

step "Filling the decoded cache"
beside_daemon scratch -- "$bin/streamctl" cache >/dev/null
preload=$(measure_preload)
budget=$((preload * budget_percent / 100))

step "Replaying with no statistics"
replay cold --wav "$out/cold.wav"

step "Learning from three other matches"
"$bin/streamctl" import --db "$work/learned.db" "$traces"/oa_dm4-[123].csv.gz >/dev/null

step "Replaying with what was learned"
replay learned --wav "$out/learned.wav"
report
