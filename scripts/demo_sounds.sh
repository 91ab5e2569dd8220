# shellcheck shell=bash
# ./run demo: a short walk through two zones, played with Vorbis and with streamd side by side.
source scripts/common.sh
source scripts/game_files.sh

[ $# -eq 0 ] || fail "this demo takes no arguments" 2
zones=examples/rival/zones
out=$PWD/build/demo

# cut_walk RUN SECONDS keeps that much of the first zone and of the last, and the sounds that one
# small package has. Zones last 30 s, and the first begins after 5 s of loading.
cut_walk() {
    gzip -dc "$zones/walk-$1.csv.gz" | awk -F, -v OFS=, -v stay="${2}000" '
        NR == 1 { print; next }
        $2 == "enter" { zone = $3; from = zone == "town" ? 5000 : $1 }
        (zone != "town" && zone != "base") || ($4 != "" && $4 !~ /^ufoai\//) { next }
        $2 == "leave" { $1 = from + stay }
        $2 != "leave" && $1 >= from + stay { next }
        zone == "base" { $1 += 5000 + stay - from }
        $9 != "" { $9 = stay }
        { print }' | gzip >"$out/walks/walk-$1.csv.gz"
}

build_release
fetch_ufoai
mkdir -p "$out/walks" "$out/zones"
cp -ru "$game_files/zones/ufoai" "$out/zones"
grep -E '^context,|^(town|base),ufoai/' "$zones/banks.csv" >"$out/walks/banks.csv"
for run in 1 2 3; do
    cut_walk "$run" 30
done
cut_walk 4 12

STREAMD_GAME_FILES=$out RIVAL_WAV=1 bash scripts/rival.sh build/release/bin "$out/walks" "$out" \
    by-zone from-disk compact compact-new ssd-from-disk
echo "Listen to build/demo/by-zone.wav and build/demo/compact.wav. The sounds are UFO: Alien Invasion's;"
echo "the walk is generated. ./run bench rival plays all four zones: see docs/compact.md."
