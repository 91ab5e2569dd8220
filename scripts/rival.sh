# shellcheck shell=bash
# rival.sh BIN_DIR WALKS_DIR OUT_DIR WAY... plays WALKS_DIR/walk-4 in each of those ways, side by
# side, and prints what each took. A `+` among them starts another round, since a crowded machine
# makes plays late.
#
# streamd learns from walks 1 to 3, and is given banks.csv as the rival is. The script leaves
# OUT_DIR/WAY.txt, and with RIVAL_WAV=1 what was heard in OUT_DIR/WAY.wav. docs/compact.md has the method.
source scripts/common.sh
source scripts/game_files.sh

bin=$(realpath "$1") walks=$2 out=$3
shift 3
sounds=$(realpath "$game_files/zones")
walk=$walks/walk-4.csv.gz
# The smallest budget at which walk 3, simulated after walks 1 and 2, is no later than at any larger.
# Exact sounds get room for as many.
compact_budget=2M exact_budget=10M

# A way is its label, and then one of the three functions below with its arguments.
declare -A ways=(
    [idle]="an idle OpenAL program|silent"
    [by-zone]="Vorbis by zone, loaded ahead|vorbis hdd $walks/banks.csv ahead"
    [on-entry]="Vorbis by zone, loaded on entry|vorbis hdd $walks/banks.csv on-entry"
    [from-disk]="Vorbis from disk|vorbis hdd"
    [exact]="streamd exact|streamd hdd exact $exact_budget warm learned"
    [exact-empty]="streamd exact, empty cache|streamd hdd exact $exact_budget empty learned"
    [compact]="streamd compact|streamd hdd compact $compact_budget warm learned"
    [compact-undeclared]="streamd compact, nothing declared|streamd hdd compact $compact_budget warm learned undeclared"
    [compact-empty]="streamd compact, empty cache|streamd hdd compact $compact_budget empty learned"
    [compact-new]="streamd compact, nothing learned|streamd hdd compact $compact_budget warm new"
    [ssd-from-disk]="SSD: Vorbis from disk|vorbis ssd"
    [ssd-compact]="SSD: streamd compact|streamd ssd compact $compact_budget warm learned"
    [ssd-compact-new]="SSD: streamd compact, nothing learned|streamd ssd compact $compact_budget warm new"
)

# Each way runs its own copies of its programs and libraries. Their pages then count in full, as on a
# machine that runs nothing else.
install_copies() {
    local programs=("${@/#/$bin/}") name path
    cp "${programs[@]}" "$home"
    ldd "${programs[@]}" | while read -r name _ path _; do
        [[ $path != /* ]] || cp -u "$path" "$home/$name"
    done
}

# A few of the sounds are WAV files, which a studio would have compressed too. They keep their names.
copy_as_vorbis() {
    local wav
    cp -rs "$sounds" "$1"
    find "$1" -name '*.wav' -print0 | while read -rd '' wav; do
        need "${rival_packages[@]}"
        oggenc --quiet --quality 5 --output "$wav.ogg" "$wav" 2>/dev/null || fail "oggenc cannot read $wav"
        mv "$wav.ogg" "$wav"
    done
}

# Each of these three prepares $home, and sets `command`.
silent() {
    install_copies rival-silent
    command=("$home/rival-silent" "$walk")
}

# vorbis DEVICE [BANKS WHEN]
vorbis() {
    install_copies rival-vorbis
    [ -e "$work/vorbis" ] || copy_as_vorbis "$work/vorbis"
    command=("$home/rival-vorbis" "$walk" "$work/vorbis" "$@")
}

# streamd DEVICE STORE BUDGET warm|empty learned|new [undeclared]
streamd() {
    local device=$1 store=$2 budget=$3 cache=$work/cache-$2
    local options=(--config /dev/null --assets "$sounds" --socket "$home/socket" --store "$store")
    install_copies streamd rival-streamd
    if [ "$4" = empty ]; then
        cache=$home/cache
    elif [ ! -e "$cache" ]; then
        step "Filling the $store cache"
        "$bin/streamd" "${options[@]}" --cache "$cache" --db "$work/unused.db" -- \
            "$bin/streamctl" cache >/dev/null
    fi
    [ "$5" = new ] || "$bin/streamctl" import --db "$home/db" "$walks"/walk-[123].csv.gz >/dev/null
    [ -n "${6:-}" ] || options+=(--declare "$walks/banks.csv")
    command=("$home/streamd" "${options[@]}" --cache "$cache" --db "$home/db" --device "$device"
        --budget "$budget" -- "$home/rival-streamd" "$walk")
}

# prepare WAY writes $work/WAY/command.
prepare() {
    local home=$work/$1 words command
    [ -n "${ways[$1]:-}" ] || fail "no way is named $1: try ${!ways[*]}" 2
    mkdir "$home"
    read -ra words <<<"${ways[$1]#*|}"
    "${words[@]}"
    printf '%s\0' "${command[@]}" >"$home/command"
    if [ -n "${RIVAL_WAV:-}" ]; then
        printf '[general]\ndrivers=wave\nsample-type=int16\n[wave]\nfile=%s\n' "$out/$1.wav"
    else
        printf '[general]\ndrivers=null\n'
    fi >"$home/alsoft.conf"
}

play() {
    local home=$work/$1 command
    mapfile -d '' command <"$home/command"
    env -u ALSOFT_DRIVERS --default-signal=INT XDG_CONFIG_HOME="$home" "$bin/rival-meter" \
        env LD_LIBRARY_PATH="$home" "${command[@]}" >"$out/$1.txt"
    echo "label ${ways[$1]%|*}" >>"$out/$1.txt"
}

report() {
    local files=("${@/#/$out/}")
    awk -v compact="$compact_budget" -v exact="$exact_budget" '
        { value[$1] = $2 }
        $1 != "label" { next }
        !idle_kib {
            idle_kib = value["pss_kib"]; idle_code = value["code_kib"]; idle_ms = value["cpu_ms"]
            printf "\n%-38s %6s %5s %8s %11s %13s\n", value["plays"] " plays", "late", "gaps", "CPU, s",
                "peak, MiB", "of it, code"
            next
        }
        {
            printf "%-38s %6d %5d %8.2f %11.1f %13.1f\n", substr($0, 7), value["late"], value["gaps"],
                (value["cpu_ms"] - idle_ms) / 1000, (value["pss_kib"] - idle_kib) / 1024,
                (value["code_kib"] - idle_code) / 1024
            used_exact += /streamd exact/
        }
        END {
            printf "\nCPU time and peak PSS are of all processes, less the %.2f s and %.1f MiB of an idle" \
                " OpenAL program.\n", idle_ms / 1000, idle_kib / 1024
            print "The disk is a modelled hard disk unless it says SSD. The budget is " compact \
                " for compact" (used_exact ? " and " exact " for exact" : "") ".\n"
        }' "${files[@]/%/.txt}"
}

play_round() {
    local way player players=() failed=
    step "Playing the walk in $# ways at once"
    for way in "$@"; do
        play "$way" &
        players+=($!)
        # Started together, all would want a core at the same instants.
        sleep 0.37
    done
    for player in "${players[@]}"; do
        wait "$player" || failed=1
    done
    [ -z "$failed" ] || fail "a way of playing failed: see the message above"
}

mkdir -p "$out"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
names="idle $*"
read -ra all <<<"${names//+/}"
for way in "${all[@]}"; do
    prepare "$way"
done
# The caches have just been written, and their write-back must not stall a play.
sync -f "$work"

IFS=+ read -ra rounds <<<"$names"
for round in "${rounds[@]}"; do
    read -ra together <<<"$round"
    play_round "${together[@]}"
done
report "${all[@]}"
