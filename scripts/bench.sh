# shellcheck shell=bash
# ./run bench [NAME...] [--json FILE]
source scripts/common.sh
source scripts/game_files.sh

names=()
json=
while [ $# -gt 0 ]; do
    case $1 in
    --json)
        [ $# -ge 2 ] || fail "--json needs a file name" 2
        json=$(cd "${caller_dir:?}" && realpath -- "$2")
        shift
        ;;
    *) names+=("$1") ;;
    esac
    shift
done

# The games are large, so they are installed only when their benchmark is named.
[[ " ${names[*]} " != *" games "* ]] || need "${screen_packages[@]}" "${game_packages[@]}"
configure_everything test
mapfile -t known < <(ninja -C build/test -t targets all |
    sed -nE 's|^tests/bench_([a-z0-9_]+):.*|\1|p' | sort)
[ ${#names[@]} -gt 0 ] || names=("${known[@]}")
for name in "${names[@]}"; do
    [[ " ${known[*]} " == *" $name "* ]] || fail "no benchmark is named $name: try ${known[*]}" 2
done
# A name also stands for those that begin with it and an underscore.
mapfile -t names < <(for name in "${names[@]}"; do
    printf '%s\n' "${known[@]}" | grep -E "^$name(_|$)"
done | awk '!seen[$0]++')
compile test
find_newer_openal

export STREAMD_GAME_FILES=$game_files
export STREAMD_BENCH_JSON=$PWD/build/test/figures.jsonl
: >"$STREAMD_BENCH_JSON"
failed=()
for name in "${names[@]}"; do
    step "$name"
    [[ $name != codec && $name != game ]] || fetch_openarena
    [[ $name != codec && $name != rival ]] || fetch_zones
    "build/test/tests/bench_$name" || failed+=("$name")
done
[ -z "$json" ] || { echo '[' && sed '$!s/$/,/' "$STREAMD_BENCH_JSON" && echo ']'; } >"$json"
[ ${#failed[@]} -eq 0 ] || fail "benchmarks failed to run: ${failed[*]}"
