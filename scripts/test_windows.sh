# shellcheck shell=bash
# ./run test windows [short]. The short form leaves out OpenAL Soft, which takes minutes to build.
source scripts/windows.sh

[[ $# -le 1 && ${1:-short} = short ]] || fail "test windows takes only the word 'short'" 2
need "${wine_packages[@]}" "${core_packages[@]}" jq=program:jq
build_for_windows "$([ $# -eq 0 ] && echo ON || echo OFF)"
zip=$(pack_for_windows)
if [ $# -eq 1 ]; then
    step "Compiling the OpenAL companion, which this form does not run"
    $mingw-gcc-posix -fsyntax-only -std=c11 -Werror -Wall -Wno-format -D_GNU_SOURCE -I. -Iinclude \
        -Iplatform/windows/posix -include posix.h -idirafter /usr/include \
        client/openal/{,paging/}*.c tools/streamctl/{commands/play,replay/mixer}.c
fi
linux=build/test/bin
[ -e $linux/streamctl ] || { linux=build/release/bin && build_release; }

export WINEPREFIX=$PWD/build/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
export LC_ALL=C.UTF-8 # in which Wine spells Linux's file names
unset DISPLAY WAYLAND_DISPLAY STREAMD_SOCKET
step "Starting Wine"
mkdir -p "$WINEPREFIX"
wineserver -p
trap 'wineserver -k' EXIT
wineboot -i >/dev/null 2>&1

failed=()
step "Testing under Wine"
for suite in client client_embedded system $([ $# -eq 1 ] || echo openal); do
    timeout 900 wine "build/windows/bin/test_$suite.exe" || failed+=("$suite")
done
bash tests/windows/zip_test.sh "$PWD/$zip" "$PWD/$linux" || failed+=(zip)
[ ${#failed[@]} -eq 0 ] || fail "tests failed on Windows: ${failed[*]}"
