# shellcheck shell=bash
# package_test.sh BUILD_DIR LIBDIR: installs a build, and uses it as a game's build would.
set -euo pipefail

consumer=$(dirname "${BASH_SOURCE[0]}")/consumer
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Moving the prefix shows that nothing installed but the systemd unit holds an absolute path.
prefix=$scratch/moved
cmake --install "$1" --prefix "$scratch/installed" >/dev/null
mv "$scratch/installed" "$prefix"
libraries=$prefix/$2
export PKG_CONFIG_PATH=$libraries/pkgconfig

expect() {
    [ "$2" = "$3" ] && echo "ok: $1" && return
    echo "FAILED: $1"
    diff <(echo "$2") <(echo "$3")
}

expect_to_run() {
    expect "$1" "no daemon is connected" "$("$2" | cut -d: -f1)"
}

check_headers_stand_alone() {
    local header mixer flags=(-Wall -Wextra -Wconversion -pedantic -Werror -fsyntax-only)
    for header in "$prefix"/include/streamd/*.h; do
        case ${header##*/} in
        miniaudio.h)
            mixer=$(sed -n 's/^STREAMD_MINIAUDIO:[A-Z]*=//p' "$1/CMakeCache.txt")
            [ -d "$mixer" ] || { echo "skipped: there is no miniaudio" && continue; }
            ;;
        sdl_mixer.h) mixer=$(pkg-config --variable=includedir SDL2_mixer)/SDL2 ;;
        *) mixer=$prefix/include ;;
        esac
        cc -std=c11 "${flags[@]}" -I "$prefix/include" -idirafter "$mixer" -x c "$header"
        c++ -std=c++11 "${flags[@]}" -I "$prefix/include" -idirafter "$mixer" -x c++ "$header"
        echo "ok: ${header##*/} compiles alone as C and as C++"
    done
}

check_find_package() {
    cmake -S "$consumer" -B "$scratch/cmake" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
    cmake --build "$scratch/cmake"
    expect_to_run "C through find_package" "$scratch/cmake/from_c"
    expect_to_run "C++ through find_package" "$scratch/cmake/from_cpp"
}

check_pkg_config() {
    local flags
    read -ra flags <<<"$(pkg-config --cflags --libs streamd) -Wl,-rpath,$libraries"
    cc "$consumer/main.c" "${flags[@]}" -o "$scratch/from_c"
    c++ "$consumer/main.cpp" "${flags[@]}" -o "$scratch/from_cpp"
    expect_to_run "C through pkg-config" "$scratch/from_c"
    expect_to_run "C++ through pkg-config" "$scratch/from_cpp"

    [ -e "$libraries/libstreamd-openal.so" ] || return 0
    read -ra flags <<<"$(pkg-config --cflags --libs streamd-openal)"
    cc "$consumer/../../../examples/fly_by.c" "${flags[@]}" -o "$scratch/fly_by"
    echo "ok: the OpenAL example links through pkg-config"
}

check_exports() {
    local declared exported
    declared=$(cat "$prefix"/include/streamd/*.h | tr '\n' ' ' |
        grep -oE 'STREAMD_API [^(;]*streamd_[a-z0-9_]+\(' | grep -oE '[a-z0-9_]+\($' | tr -d '(' |
        sort -u)
    # What is named "internal" serves only streamd's other libraries.
    exported=$(nm -D --defined-only "$libraries"/libstreamd*.so |
        awk 'NF == 3 && $3 !~ /^streamd_internal_/ { print $3 }' | sort)
    expect "the libraries export just the headers' functions" "$declared" "$exported"
}

check_client_needs_only_libc() {
    # The dynamic loader and libpthread are parts of libc.
    expect "libstreamd needs only libc" "" "$(readelf -d "$libraries/libstreamd.so" |
        sed -nE '/NEEDED/ { /\[(libc\.|libpthread\.|ld-)/d; p }')"
}

check_programs_start() {
    local program
    for program in "$prefix"/bin/*; do
        [ -e "$program" ] || continue
        "$program" --help >/dev/null
        echo "ok: ${program##*/} finds its libraries"
    done
}

# finds ARGUMENT... says whether find_package(streamd ARGUMENT...) does.
finds() {
    mkdir -p "$scratch/finder"
    printf 'cmake_minimum_required(VERSION 3.18)\nproject(p C)\nfind_package(streamd REQUIRED %s)\n' \
        "$*" >"$scratch/finder/CMakeLists.txt"
    cmake -S "$scratch/finder" -B "$scratch/finder/build" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" \
        >/dev/null 2>&1 && echo yes || echo no
}

check_components() {
    expect "components that are there" yes "$(finds COMPONENTS client embed core)"
    expect "a component that is not" no "$(finds COMPONENTS client nosuch)"
    expect "an optional one that is not" yes "$(finds OPTIONAL_COMPONENTS nosuch)"
}

check_unit() {
    local home="$scratch/a home"
    cmake --install "$1" --prefix "$home/.local" --component core >/dev/null
    expect "under ~/.local the unit is where systemd looks, and names its program" \
        "ExecStart=\"$home/.local/bin/streamd\" --config %E/streamd/%i.ini --game %i" \
        "$(grep ^ExecStart "$home/.local/share/systemd/user/streamd@.service")"
    command -v systemd-analyze >/dev/null || return 0
    expect "systemd finds and accepts it" "" "$(env -u XDG_DATA_HOME HOME="$home" \
        XDG_RUNTIME_DIR="$scratch" systemd-analyze --user verify streamd@a.service 2>&1 | grep streamd)"
}

check_doc_links() {
    local page link target broken=
    for page in "$prefix"/share/doc/streamd/*.md; do
        while read -r link; do
            target=${page%/*}/${link%#*}
            [[ $link != \#* ]] || target=$page
            [ -e "$target" ] && [[ $link != *\#* || $(sed -nE 's/^#+ //; T; s/[^[:alnum:] _-]//g
                s/ /-/g; s/.*/<\L&>/p' "$target") == *"<${link#*#}>"* ]] ||
                broken+="${page##*/}: $link "
        done < <(grep -oE '\]\([^): ]+\)' "$page" | tr -d '])(')
    done
    expect "every link in the installed docs leads somewhere" "" "$broken"
}

check_components
check_unit "$1"
check_doc_links
check_headers_stand_alone "$1"
check_find_package
check_pkg_config
check_exports
check_client_needs_only_libc
check_programs_start
