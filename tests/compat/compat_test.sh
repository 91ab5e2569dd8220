# shellcheck shell=bash
# compat_test.sh BUILD_DIR COMMIT: builds a release from history, and mixes its parts with today's.
new=$(realpath "$1")
commit=$2
old=$new/releases/$commit/build
# shellcheck source=tests/package/game.sh
source "$(dirname "${BASH_SOURCE[0]}")/../package/game.sh"
daemon=
trap '[ -z "$daemon" ] || kill "$daemon"; rm -rf "$scratch"' EXIT
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; cat daemon.log' ERR
set -E
export STREAMD_SOCKET=$scratch/socket

build_release() {
    if ! git -C "$top" cat-file -e "$commit^{commit}" 2>/dev/null; then
        echo "[SKIP] this copy has no git history with the release $commit"
        exit 77
    fi
    if [ ! -e "$old/build.ninja" ]; then
        mkdir -p "$old"
        git -C "$top" archive "$commit" | tar -x -C "$old/.."
        cmake -S "$old/.." -B "$old" -G Ninja -DCMAKE_BUILD_TYPE=None >/dev/null
    fi
    ninja -C "$old" streamd streamctl streamd_embed >build.log || { cat build.log && false; }
    cc -std=c11 -D_GNU_SOURCE -I "$old/../include" -I "$top" "$top/tests/compat/game.c" \
        -L "$old/lib" -lstreamd -lstreamd-embed -o game
}

# start BUILD [FLAG]...
start() {
    "$1/bin/streamd" --assets assets --budget 4M --db stats.db --cache cache "${@:2}" 2>daemon.log &
    daemon=$!
    until "$1/bin/streamctl" status >/dev/null 2>&1; do
        kill -0 "$daemon"
        sleep 0.02
    done
}

stop() {
    kill "$daemon"
    wait "$daemon"
    daemon=
}

# holds FILTER: the JSON on standard input makes this jq filter true.
holds() {
    local json
    json=$(cat)
    jq -e "$1" <<<"$json" >/dev/null || { echo "not $1: $json" && false; }
}

# check_mix DAEMON_BUILD STREAMCTL_BUILD LIBRARY_BUILD [DAEMON_FLAG]...
check_mix() {
    local ctl=(env "LD_LIBRARY_PATH=$3/lib" "$2/bin/streamctl")
    rm -rf stats.db* cache
    start "$1" "${@:4}"
    LD_LIBRARY_PATH=$3/lib ./game samples
    until "${ctl[@]}" status --json | holds '.clients == 0' >/dev/null; do sleep 0.02; done
    "${ctl[@]}" status --json | holds '.uses == 4 and .holds == 0 and .budget_bytes == 4194304'
    "${ctl[@]}" contexts --json | holds '.[] | select(.context == "cave") | .uses == 4'
    "${ctl[@]}" get boom.wav | cmp - samples
    "${ctl[@]}" get --raw other.wav | cmp - assets/other.wav

    "${ctl[@]}" set data.bin --latency low --resident always --json | holds '.matches == 1'
    "${ctl[@]}" set --json | holds '.rules[-1] | .glob == "data.bin" and .resident == "always"'
    "${ctl[@]}" set --budget 3M >/dev/null
    "${ctl[@]}" top --json | holds '.status.budget_bytes == 3145728 and (.map | length > 0)'
    "${ctl[@]}" top --once | grep -i heap >/dev/null
    "${ctl[@]}" replay trace.csv --wav mix.wav --json | holds '.uses == 2 and .late == 0'
    [ "$(tail -c +100 mix.wav | tr -d '\0' | wc -c)" -gt 1000 ]
    stop
}

# The compact form is resident throughout, so the release's library could come upon it.
check_compact() {
    rm -rf stats.db* cache
    start "$new" --store compact --rule 'boom*=always'
    "$new/bin/streamctl" get boom.wav >lossy
    [ "$(wc -c <lossy)" = "$(wc -c <samples)" ]
    if cmp -s lossy samples; then false; fi
    LD_LIBRARY_PATH=$old/lib ./game samples
    "$old/bin/streamctl" get boom.wav | cmp - samples
    "$new/bin/streamctl" get boom.wav | cmp - lossy
    "$new/bin/streamctl" set other.wav --store exact >/dev/null
    "$old/bin/streamctl" merge stats.db --db pool.db >/dev/null
    "$new/bin/streamctl" set --db pool.db --json | holds '.rules[0].store == "exact"'
    stop
    start "$old"
    "$new/bin/streamctl" get --store compact boom.wav | cmp - samples
    { "$new/bin/streamctl" set other.wav --store exact 2>&1 || true; } | grep 'too old' >/dev/null
    stop
}

# Every key in the release's JSON is still there, with the same type.
check_json_keys() {
    local build command
    for build in "$old" "$new"; do
        rm -rf stats.db*
        start "$build" --rule 'boom*=low'
        LD_LIBRARY_PATH=$old/lib ./game samples
        for command in status set contexts 'stats cave' late runs 'list cave' cache \
            'simulate trace.csv --assets assets' 'advise trace.csv --assets assets'; do
            # shellcheck disable=SC2086
            "$build/bin/streamctl" $command --json 2>/dev/null | jq -r --arg command "$command" \
                'paths(. != null) as $path | [$command, ($path[] | strings), (getpath($path) | type)] | @tsv'
        done | sort -u >"keys-$([ "$build" = "$old" ] && echo old || echo new)"
        stop
    done
    [ "$(wc -l <keys-old)" -gt 100 ]
    comm -23 keys-old keys-new | diff - /dev/null
}

# The release opens a profile with declarations, and keeps its statistics.
check_declarations() {
    rm -rf stats.db* cache
    printf 'context,asset\ntown,*.wav\n' >banks.csv
    "$new/bin/streamctl" import trace.csv --db stats.db >/dev/null
    "$new/bin/streamctl" ship --db stats.db --declare banks.csv -o declared.db --json |
        holds '.declarations == 1'
    "$old/bin/streamctl" contexts --db declared.db --json | holds 'map(.uses) | add == 2'
    rm stats.db*
    start "$old" --profile declared.db
    LD_LIBRARY_PATH=$new/lib ./game samples
    stop
    if grep 'without the shipped profile' daemon.log; then false; fi
}

# The release keeps what was learned of byte ranges and paged blobs, though it cannot serve them.
check_ranges() {
    rm -rf stats.db* cache ranges
    local texture=(--assets "$top/tests/client/texture.zip") example=("$new/bin/example-ktx2" rock.ktx2)
    start "$new" "${texture[@]}" --record ranges
    "${example[@]}" >levels 2>example.log
    stop
    "$old/bin/streamctl" import ranges/*.csv --db ranges/imported.db >/dev/null
    "$old/bin/streamctl" export --db ranges/imported.db | grep -F rock.ktx2@0+32768 >/dev/null
    start "$old" "${texture[@]}"
    "$old/bin/streamctl" stats 'first level' | grep -F rock.ktx2@349968+1048576 >/dev/null
    { "${example[@]}" 2>&1 || true; } | grep 'not supported' >/dev/null
    LD_LIBRARY_PATH=$old/lib ./game samples
    stop
    start "$new" "${texture[@]}"
    "${example[@]}" 2>example.log | cmp - levels
    grep -q 'head: in the heap' example.log
    "$old/bin/streamctl" get rock.ktx2@349968+1048576 | cmp - <(tail -c 1048576 levels)
    stop
}

check_exports() {
    local library
    for library in "$old"/lib/*.so.1; do
        comm -23 <(nm -jD --defined-only "$library" | grep -v ^streamd_internal_ | sort) \
            <(nm -jD --defined-only "$new/lib/${library##*/}" | sort) | diff - /dev/null
    done
}

check_stored_files() {
    rm -rf stats.db* cache
    start "$old" --record traces
    LD_LIBRARY_PATH=$old/lib ./game samples
    "$old/bin/streamctl" set '*.wav' --latency low >/dev/null
    "$old/bin/streamctl" cache >/dev/null
    "$old/bin/streamctl" ship -o profile.db >/dev/null
    stop
    "$old/bin/streamctl" export --db stats.db >old.csv
    "$new/bin/streamctl" export --db stats.db | cmp - old.csv
    local file uses='.[] | select(.context == "cave") | .uses == 4'
    for file in old.csv traces/*.csv; do
        "$new/bin/streamctl" import "$file" --db "$file.db" >/dev/null
        "$new/bin/streamctl" contexts --db "$file.db" --json | holds "$uses"
    done

    # A cache file that was not accepted would be written again.
    stat -c '%n %i %s' cache/*.sdcache >cached
    start "$new"
    "$new/bin/streamctl" contexts --json | holds "$uses"
    "$new/bin/streamctl" set --json | holds '.rules[0].latency == "low"'
    "$new/bin/streamctl" cache >/dev/null
    "$new/bin/streamctl" get boom.wav | cmp - samples
    stop
    stat -c '%n %i %s' cache/*.sdcache | cmp - cached

    mv cache shipped
    rm stats.db*
    chmod a-w profile.db
    start "$new" --profile profile.db --shipped-cache shipped
    "$new/bin/streamctl" set --json | holds '.rules[0].glob == "*.wav"'
    "$new/bin/streamctl" list cave --json | holds 'tostring | contains("data.bin")'
    "$new/bin/streamctl" cache >/dev/null
    "$new/bin/streamctl" get boom.wav | cmp - samples
    stop
    [ -z "$(find . -path './cache/*.sdcache')" ]
}

: >daemon.log
cp samples assets/data.bin
cp assets/boom.wav assets/other.wav
# Two channels, at 176,400 bytes a second and 4 a frame.
printf '\2\0\x44\xac\0\0\x10\xb1\2\0\4\0' | dd of=assets/boom.wav bs=1 seek=22 conv=notrunc status=none
printf '%s\n' time_ms,event,context,asset,latency,duration_ms 0,enter,lake,,, \
    10,use,,boom.wav,30000,100 20,use,,other.wav,30000,100 200,leave,lake,,, >trace.csv

build_release
check_mix "$new" "$old" "$old"
echo "ok: the release's library and streamctl use today's daemon"
check_mix "$old" "$new" "$new"
echo "ok: today's library and streamctl use the release's daemon"
check_mix "$new" "$old" "$new"
LD_LIBRARY_PATH=$new/lib ./game samples assets
check_exports
echo "ok: programs built against the release run on today's libraries"
check_compact
echo "ok: the release's library gets exact PCM from a compact daemon, and today's from the release's"
check_json_keys
echo "ok: the release's JSON keys are all there"
check_stored_files
echo "ok: the release's database, profile, cache, trace and CSV open"
check_declarations
echo "ok: the release opens a profile with declarations"
check_ranges
echo "ok: the release reads statistics and traces with byte ranges"
