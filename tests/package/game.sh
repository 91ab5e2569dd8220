# shellcheck shell=bash
# What the tests of shipping share: a game outside the checkout, and a sound for it to stream.
set -euo pipefail

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HOME=$scratch/home XDG_RUNTIME_DIR=$scratch
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME STREAMD_SOCKET

# A mono WAV of 512 KiB, whose samples are the text of some numbers.
mkdir assets
seq 100000 >samples
truncate -s 512K samples
{
    printf 'RIFF\x24\0\x08\0WAVEfmt \x10\0\0\0\1\0\1\0\x44\xac\0\0\x88\x58\1\0\2\0\x10\0'
    printf 'data\0\0\x08\0'
    cat samples
} >assets/boom.wav

# build_game CMAKE_OPTION... builds in game/build.
build_game() {
    cp -r "$top/tests/package/game" .
    cp "$top/examples/minimal.c" game
    cmake -S game -B game/build -G Ninja "$@" >/dev/null
    cmake --build game/build --target beside embedded "${also_build[@]}" >build.log ||
        { cat build.log && false; }
}
also_build=()

# check_streaming DAEMON [FLAG]...
check_streaming() {
    "$@" -- game/build/beside boom.wav | cmp - samples
    echo "ok: a game streams a sound beside the daemon"
    game/build/embedded assets boom.wav | cmp - samples
    echo "ok: a game streams a sound with the daemon embedded"
}
