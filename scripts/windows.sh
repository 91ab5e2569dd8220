# shellcheck shell=bash
# What the commands for Windows share.
source scripts/common.sh
# shellcheck source=scripts/windows_libraries.sh
source scripts/windows_libraries.sh

# build_for_windows ON|OFF builds build/windows, with or without OpenAL.
build_for_windows() {
    build_windows_libraries "$1"
    configure windows --toolchain "$windows_toolchain" -DSTREAMD_OPENAL="$1" -DSTREAMD_TESTS=ON \
        -DSTREAMD_WERROR=ON -DSTREAMD_EXAMPLES=OFF -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O2 -g1' \
        -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    compile windows
}

# Prints the zip's path.
pack_for_windows() {
    rm -f build/windows/*.zip
    (cd build/windows && cpack >/dev/null)
    ls build/windows/*.zip
}
