# shellcheck shell=bash
# ./run package windows
source scripts/windows.sh

[ $# -eq 0 ] || fail "package windows takes no arguments" 2
build_for_windows ON
step "Packing"
pack_for_windows
