# shellcheck shell=bash
# ./run lint
source scripts/windows.sh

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

build_for_windows OFF || failed+=("-Werror for Windows")

# tidy BUILD [OPTION]... checks the files on its input. The analyzer gives up on a function after
# 20,000 steps, where its default of 225,000 would take half of CI's time.
tidy() {
    xargs -0 -n 2 -P "$(nproc)" clang-tidy --quiet -p "$@" \
        --extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=20000} 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

step clang-tidy
files_named -name '*.c' -not -path './*/windows/*' | tidy build/test || failed+=(clang-tidy)
files_named -name '*.c' -path './*/windows/*' |
    tidy build/windows --extra-arg={--target=$mingw,-idirafter/usr/include} ||
    failed+=("clang-tidy for Windows")

[ ${#failed[@]} -eq 0 ] || fail "lint failed: ${failed[*]}"
echo "Lint is clean."
