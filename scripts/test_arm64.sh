# shellcheck shell=bash
# ./run test arm64 [PATTERN|short]
source scripts/common.sh
source scripts/arm64_sysroot.sh

[ $# -le 1 ] || fail "test arm64 takes one pattern, such as 'heap|openal', or the word 'short'" 2
pattern=${1:-.}
# These start the machine's own compiler, ldd or packaging tools.
not_cross='^(package|compat|layers|rival)'
with_large_pages='^(assets|client|dropin|embed$|openal$|server)'
short_suites=(codec client_embedded)

through_qemu() {
    LD_PRELOAD="$PWD/build/arm64/qemu/\$LIB/libthrough_qemu.so" "$@"
}

# suites [PATTERN] prints the names that match both it and the user's.
suites() {
    ctest --test-dir build/arm64 -N -R "$pattern" -E "$not_cross" |
        awk -v also="${1:-.}" '$2 ~ /^#/ && $3 ~ also { print $3 }' | paste -sd'|'
}

# run_suites PAGE_BYTES SUITE|SUITE...
run_suites() {
    [ -n "$2" ] || return 0
    step "Testing under qemu, with pages of $(($1 / 1024)) KiB"
    local left_out
    left_out=$(awk '/^[a-z]/ { print $1 }' tests/arm64/left_out.txt | paste -sd'|')
    QEMU_PAGESIZE=$1 CRITERION_TEST_PATTERN="!($left_out)" through_qemu ctest --test-dir build/arm64 \
        --parallel "$(nproc)" --output-on-failure -R "^($2)\$" || failed+=("pages of $1 bytes")
    awk '/^[0-9]+\/[0-9]+ Test: / { suite = $3 } /Synthesis:/ { print suite ": " $0 }' \
        build/arm64/Testing/Temporary/LastTest.log
}

run_exchange() {
    local native=test
    if [ ! -e build/test/build.ninja ]; then
        native=arm64-peer
        need "${core_packages[@]}"
        configure $native -DCMAKE_BUILD_TYPE=None
    fi
    compile $native streamd streamctl
    step "Exchanging files with build/$native"
    through_qemu bash tests/platforms/exchange_test.sh build/{$native,arm64}/bin || failed+=(exchange)
}

failed=()
ulimit -c 0 # qemu would leave a core file for each test that expects a crash
configure_arm64 arm64 -DSTREAMD_TESTS=ON -DSTREAMD_WERROR=ON -DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2
if [ "$pattern" = short ]; then
    compile arm64 through_qemu "${short_suites[@]/#/test_}"
    run_suites 65536 "$(IFS='|' && echo "${short_suites[*]}")"
    run_exchange
else
    [[ -n $(suites) || exchange =~ $pattern ]] || fail "no suite matches '$pattern'" 2
    need "${test_packages[@]}"
    compile arm64
    run_suites 4096 "$(suites)"
    run_suites 16384 "$(suites "$with_large_pages")"
    run_suites 65536 "$(suites "$with_large_pages")"
    [[ ! exchange =~ $pattern ]] || run_exchange
fi
[ ${#failed[@]} -eq 0 ] || fail "tests failed on arm64: $(IFS=, && echo "${failed[*]}")"
