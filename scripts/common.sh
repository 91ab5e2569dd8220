# shellcheck shell=bash
# What every command of ./run starts with. Commands run in the top folder of the repository.
set -euo pipefail

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
# shellcheck source=scripts/other_packages.sh
source scripts/other_packages.sh

step() {
    echo "== $*" >&2
}

# fail MESSAGE [STATUS]
fail() {
    echo "run: $1" >&2
    exit "${2:-1}"
}

# configure NAME [CMAKE_OPTION]... sets up build/NAME.
configure() {
    local dir=build/$1
    shift
    cmake -S . -B "$dir" -G Ninja --no-warn-unused-cli "$@" >/dev/null
}

# compile NAME [TARGET]... shows progress on a terminal, and elsewhere only what went wrong.
compile() {
    local dir=build/$1
    shift
    step "Building in $dir"
    if [ -t 2 ]; then
        ninja -C "$dir" "$@" >&2
    else
        ninja -C "$dir" "$@" | sed -E '/^(\[[0-9]+\/[0-9]+\]|ninja: (Entering|no work))/d' >&2
    fi
}

build_release() {
    need "${core_packages[@]}"
    configure release
    compile release
}

# configure_everything NAME [CMAKE_OPTION]... sets up a build with graphics, tests and benchmarks.
configure_everything() {
    need "${core_packages[@]}" "${graphics_packages[@]}" "${test_packages[@]}"
    find_miniaudio
    configure "$@" -DSTREAMD_TESTS=ON -DSTREAMD_GRAPHICS=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
        ${STREAMD_MINIAUDIO:+"-DSTREAMD_MINIAUDIO=$STREAMD_MINIAUDIO"}
}

# Debian's OpenAL Soft has no callback buffers, so playback is also checked on conda-forge's. This
# sets STREAMD_NEWER_OPENAL to that library, unless it is set already or there is no micromamba.
find_newer_openal() {
    local prefix=$PWD/build/openal-conda
    local library=$prefix/lib/libopenal.so.1
    [ -z "${STREAMD_NEWER_OPENAL:-}" ] || return 0
    if [ ! -e "$library" ] && command -v micromamba >/dev/null; then
        step "Installing conda-forge's OpenAL Soft in build/openal-conda"
        micromamba create -q -y -p "$prefix" -c conda-forge openal-soft >&2 || rm -rf "$prefix"
    fi
    if [ -e "$library" ]; then
        export STREAMD_NEWER_OPENAL=$library
    else
        step "Using only the system's OpenAL: conda-forge's is installed with micromamba"
    fi
}
