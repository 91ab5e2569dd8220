# shellcheck shell=bash disable=SC2034
# What each command needs, and how it is installed. An entry is DEBIAN_PACKAGE=PROBE:NAME, where
# the probe is a program, a pkg-config module or a header. Without one, only dpkg can tell.

core_packages=(
    gcc=program:cc libc6-dev=header:stdio.h cmake=program:cmake ninja-build=program:ninja
    pkg-config=program:pkg-config libuv1-dev=module:libuv libsqlite3-dev=module:sqlite3
    libck-dev=module:ck libopenal-dev=module:openal libsndfile1-dev=module:sndfile
    libvorbis-dev=module:vorbis libopus-dev=module:opus libflac-dev=module:flac
    libmpg123-dev=module:libmpg123 zlib1g-dev=module:zlib
    libvorbis-dev=module:vorbisfile
    libcsv-dev=header:csv.h libjansson-dev=module:jansson libncurses-dev=module:ncursesw
)
graphics_packages=(
    libassimp-dev=module:assimp libspng-dev=module:spng libtiff-dev=module:libtiff-4
    libcglm-dev=module:cglm libegl-dev=module:egl libgles-dev=module:glesv2
    libstb-dev=module:stb libmeshoptimizer-dev=header:meshoptimizer.h
    libsdl2-dev=module:sdl2 libzip-dev=module:libzip libegl-mesa0 libgl1-mesa-dri
    libgdal-dev=module:gdal
)
deb_packages=(dpkg-dev file)
test_packages=(
    libcriterion-dev=module:criterion libzip-dev=module:libzip "g++=program:c++"
    binutils=program:readelf glslang-tools=program:glslangValidator chromium=program:chromium
    groff-base=program:groff git=program:git jq=program:jq
    bsdutils=program:script libphysfs-dev=module:physfs "${deb_packages[@]}"
    libsdl2-mixer-dev=module:SDL2_mixer
    libinih-dev=module:inih libminizip-dev=module:minizip # to build release 1.0
)
windows_packages=(
    gcc-mingw-w64-x86-64-posix=program:x86_64-w64-mingw32-gcc-posix libz-mingw-w64-dev
    g++-mingw-w64-x86-64-posix=program:x86_64-w64-mingw32-g++-posix tcl=program:tclsh
    make=program:make patch=program:patch bzip2=program:bzip2 xz-utils=program:xz
    cmake=program:cmake ninja-build=program:ninja pkg-config=program:pkg-config gcc=program:cc
    libck-dev=module:ck
)
wine_packages=(wine=program:wine wine64 jq=program:jq)
arm64_packages=(
    gcc-aarch64-linux-gnu=program:aarch64-linux-gnu-gcc libc6-dev-arm64-cross
    qemu-user=program:qemu-aarch64 cmake=program:cmake ninja-build=program:ninja
    pkg-config=program:pkg-config
)
game_packages=(openclonk colobot openarena warzone2100 megaglest)
screen_packages=(xvfb=program:xvfb-run xauth=program:xauth util-linux=program:unshare libgl1-mesa-dri)
rival_packages=(vorbis-tools=program:oggenc)
fuzz_packages=(clang=program:clang libclang-rt-dev)
lint_packages=(
    clang-format=program:clang-format clang-tidy=program:clang-tidy shellcheck=program:shellcheck
    node-typescript=program:tsc
)

has_apt() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

is_present() {
    local name=${1#*:}
    case $1 in
    *=program:*) command -v "$name" ;;
    *=module:*) pkg-config --exists "$name" ;;
    *=header:*) cc -E -include "$name" -x c /dev/null ;;
    *) ! has_apt || [ "$(dpkg-query -W -f '${db:Status-Status}' "$1")" = installed ] ;;
    esac >/dev/null 2>&1
}

apt_as_root() {
    local sudo=() said
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || fail "sudo is not installed: as root, run apt-get $*"
        sudo=(sudo)
    fi
    said=$("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q "$@" 2>&1) && return
    echo "$said" >&2
    fail "'apt-get $*' failed: mend what it says above, and run the command again"
}

# need ENTRY... installs those that are missing.
need() {
    local entry missing=()
    for entry in "$@"; do
        is_present "$entry" || missing+=("$entry")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    if ! has_apt; then
        for entry in "${missing[@]}"; do
            echo "missing: ${entry#*:} (${entry%%=*} in Debian)" >&2
        done
        fail "install these with this system's package manager, and run the command again"
    fi
    step "Installing ${missing[*]%%=*}"
    apt_as_root update
    apt_as_root install -y --no-install-recommends "${missing[@]%%=*}"
}
