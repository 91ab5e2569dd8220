# shellcheck shell=bash
# ./run fuzz [SECONDS [NAME...]]
source scripts/common.sh

declare -A seeds=(
    [wire]="tests/fuzz/seeds/wire tests/faults/version1/client"
    [region]=tests/fuzz/seeds/region
    [settings]="tests/fuzz/seeds/settings config/streamd.ini"
    [trace]=tests/fuzz/seeds/trace
    [catalog]=tests/fuzz/seeds/catalog
    [declarations]=tests/fuzz/seeds/declarations
    [cache]="tests/assets/version1"
    [codec]=tests/codec/version1
    [sound]=tests/assets/ordinary
    [zip]="tests/assets/ordinary/zip64.zip tests/assets/ordinary/cp437-name.zip"
    [index]=tests/fuzz/seeds/index
    [character]=tests/crowd/version1/model.character
    [clip]=tests/crowd/version1/model.clips
    [terrain]=tests/terrain/version1
)

seconds=${1:-}
[ $# -eq 0 ] || shift
[[ $seconds =~ ^([1-9][0-9]*)?$ ]] || fail "fuzz takes whole seconds, and then names" 2
names=("$@")
[ $# -gt 0 ] || mapfile -t names < <(printf '%s\n' "${!seeds[@]}" | sort)
for name in "${names[@]}"; do
    [ -n "${seeds[$name]:-}" ] || fail "no fuzz target is named $name: try ${!seeds[*]}" 2
done

need "${fuzz_packages[@]}"
configure_everything fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1" \
    -DSTREAMD_SANITIZE=address,undefined,fuzzer-no-link
compile fuzz "${names[@]/#/fuzz_}"

failed=()
for name in "${names[@]}"; do
    # A timed run goes on from the last one. The brief one starts from the seeds alone.
    corpus=build/fuzz/corpus/$name
    limit=("-max_total_time=$seconds")
    if [ -z "$seconds" ]; then
        corpus=$corpus-brief
        limit=(-seed=1 -runs=10000 -max_total_time=20)
        rm -rf "$corpus"
    fi
    # The server lives on between inputs, so its leaks can only be told at the end.
    [[ $name != wire && $name != region ]] || limit+=(-detect_leaks=0)
    mkdir -p "$corpus"
    read -ra places <<<"${seeds[$name]}"
    find "${places[@]}" -type f -exec cp --backup=numbered -t "$corpus" {} +
    log=build/fuzz/$name.log
    if "build/fuzz/bin/fuzz_$name" "${limit[@]}" -timeout=20 -artifact_prefix="build/fuzz/$name-" \
        "$corpus" >"$log" 2>&1; then
        awk -v name="$name" '/DONE/ { print name ": " substr($1, 2) " inputs, " $4 " edges" }' "$log"
    else
        tail -n 40 "$log" >&2
        failed+=("$name")
    fi
done
[ ${#failed[@]} -eq 0 ] ||
    fail "fuzzing failed in ${failed[*]}: to see it again, run build/fuzz/bin/fuzz_NAME INPUT"
