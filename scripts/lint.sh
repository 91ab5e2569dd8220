# shellcheck shell=bash
# ./run lint
source scripts/common.sh

[ $# -eq 0 ] || fail "lint takes no arguments" 2
need "${core_packages[@]}" "${graphics_packages[@]}" "${test_packages[@]}" "${lint_packages[@]}"

# files_named FIND_TEST... lists the project's files, each ended by a NUL.
files_named() {
    find . \( -path ./build -o -path ./.git \) -prune -o -type f \( "$@" \) -print0 | sort -z
}

failed=()

step shellcheck
files_named -name '*.sh' -o -name run | xargs -0 shellcheck -x || failed+=(shellcheck)

step clang-format
files_named -name '*.[ch]' -o -name '*.cpp' | xargs -0 clang-format --dry-run --Werror ||
    failed+=(clang-format)

step tsc
files_named -name tsconfig.json | xargs -0 -n 1 tsc --checkJs --project || failed+=(tsc)

# The tests' own build, so that `./run test` has nothing to compile again.
configure_everything test -DSTREAMD_WERROR=ON
compile test || failed+=(-Werror)

step layers
bash scripts/layers.sh build/test || failed+=(layers)

step clang-tidy
files_named -name '*.c' | xargs -0 -n 2 -P "$(nproc)" clang-tidy --quiet -p build/test 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d' || failed+=(clang-tidy)

[ ${#failed[@]} -eq 0 ] || fail "lint failed: ${failed[*]}"
echo "Lint is clean."
