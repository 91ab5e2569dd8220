# shellcheck shell=bash
# ./run build
source scripts/common.sh

[ $# -eq 0 ] || fail "build takes no arguments" 2
build_release
echo "The programs are in build/release/bin. To install: cmake --install build/release --prefix DIR"
