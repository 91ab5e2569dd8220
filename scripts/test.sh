# shellcheck shell=bash
# ./run test [PATTERN]
source scripts/common.sh

[ $# -le 1 ] || fail "test takes one pattern, such as 'heap|openal'" 2
pattern=${1:-.}

# ctest_in NAME [OPTION]... Most suites spend their time waiting, so several run at once.
ctest_in() {
    (cd "build/$1" && ctest --parallel "$(($(nproc) + 1))" --output-on-failure "${@:2}")
}

quick_to_compile="-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -g1"

# run_suites NAME SANITIZERS IF_NONE_MATCH
run_suites() {
    configure_everything "$1" -DSTREAMD_SANITIZE="$2" ${2:+"$quick_to_compile"} \
        -DSTREAMD_NEWER_OPENAL="${STREAMD_NEWER_OPENAL:-}"
    [[ $3 = error || $(ctest_in "$1" -N -R "$pattern") != *"Total Tests: 0"* ]] || return 0
    compile "$1"
    step "Testing in build/$1"
    ctest_in "$1" -R "$pattern" --no-tests="$3" || failed+=("$1")
    # ctest counts suites. Criterion's own lines count the cases in them, and name those skipped.
    awk '/^[0-9]+\/[0-9]+ Test: / { suite = $3 } /Synthesis:|\[SKIP\]/ { print suite ": " $0 }' \
        "build/$1/Testing/Temporary/LastTest.log"
}

# Otherwise Criterion says nothing of a skipped test.
export CRITERION_VERBOSITY_LEVEL=1

# Criterion cannot start under ThreadSanitizer, so only the plain executables are built with it.
run_thread_tests() {
    configure threads -DSTREAMD_TESTS=ON -DSTREAMD_SANITIZE=thread "$quick_to_compile"
    compile threads test_threads test_threads_openal
    step "Testing in build/threads"
    ctest_in threads -R '^threads' || failed+=(threads)
}

failed=()
find_newer_openal
run_suites test "" error
run_suites sanitized address,undefined ignore
[[ ! threads =~ $pattern ]] || run_thread_tests
[ ${#failed[@]} -eq 0 ] || fail "tests failed in ${failed[*]/#/build/}"
