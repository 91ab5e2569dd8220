# shellcheck shell=bash
# zip_test.sh ZIP LINUX_BIN: uses the unpacked zip under Wine as a studio would, and beside Linux.
# shellcheck source=tests/package/game.sh
source "$(dirname "${BASH_SOURCE[0]}")/../package/game.sh"

cmake -E tar xf "$1"
mv streamd-*-windows-x64 sdk
export WINEPATH="Z:$scratch/sdk/bin"

for library in sdk/bin/libstreamd*.dll; do
    exports=$(x86_64-w64-mingw32-objdump -p "$library" | sed -n '/Name Pointer] Table/,/^$/s/.*] //p' | tail -n +2)
    grep -q ^streamd_ <<<"$exports"
    if grep -v ^streamd_ <<<"$exports"; then
        exit 1
    fi
done
x86_64-w64-mingw32-objdump -p sdk/bin/libstreamd.dll | sed -n 's/.*DLL Name: //p' >imports
if grep -viE '^(kernel32|advapi32|msvcrt|winmm)\.dll' imports; then
    exit 1
fi
echo "ok: the DLLs export only the API, and libstreamd needs only Windows"

# What MSVC lacks is GNU's extensions, C11's atomics, and POSIX's headers.
for header in sdk/include/streamd/*.h; do
    grep -q '#include <\(AL/\|SDL\|miniaudio\)' "$header" || echo "#include <streamd/${header##*/}>"
done >all.c
for language in c c++; do
    x86_64-w64-mingw32-gcc-posix -x $language -fsyntax-only -pedantic-errors -Wvla -Werror -Isdk/include all.c
done
if grep -nE '__attribute|__builtin|__typeof|__asm|\b_Atomic|stdatomic|unistd|pthread|sys/' sdk/include/streamd/*.h |
    grep -v 'define STREAMD_API'; then
    exit 1
fi
echo "ok: the headers are standard C and C++"

mkdir -p data/sound
cp assets/boom.wav data/sound
# shellcheck disable=SC2016
sed -n '/^```c$/,/^```$/{/^```/d;p}' "$top/README.md" >readme.c
x86_64-w64-mingw32-gcc-posix readme.c -Isdk/include -Lsdk/lib -lstreamd -o readme.exe
said=$(wine sdk/bin/streamd.exe --assets data --budget 32M --db readme.db -- readme.exe)
[[ ${said,,} = ok* ]]
wine sdk/bin/streamctl.exe list "first level" --assets data --db readme.db | grep sound/boom.wav >/dev/null
echo "ok: the README's example runs, and is learned from"

STREAMD_SYSROOT=$scratch/sdk build_game --toolchain "$top/cmake/toolchains/windows.cmake"
# These games leave their own output in text mode.
wine sdk/bin/streamd.exe --assets assets --db game.db -- game/build/beside.exe boom.wav | tr -d '\r' | cmp - samples
wine game/build/embedded.exe assets boom.wav | tr -d '\r' | cmp - samples
wine sdk/bin/streamd.exe --assets assets --db game.db -- streamctl get boom.wav | cmp - samples
echo "ok: games built with the CMake package stream a sound, and so does streamctl"

mkdir windows
cat >windows/streamctl <<END
#!/bin/sh
exec wine "$scratch/sdk/bin/streamctl.exe" "\$@"
END
# Wine turns SIGINT into Ctrl-C, and SIGTERM into a kill.
cat >windows/streamd <<END
#!/bin/sh
wine "$scratch/sdk/bin/streamd.exe" "\$@" &
trap 'kill -INT \$!; wait \$!; exit \$?' TERM
wait \$!
END
chmod +x windows/*

# On a disc, each sound is late when it is first used, and never again.
words=(ant bee cat dog eel fox)
mkdir short
{
    echo time_ms,event,context,asset,latency,duration_ms
    echo 0,enter,level,,,
    for i in {0..11}; do
        echo "$((500 * i + 100)),use,,${words[i % 6]}.bin,low,400"
        head -c 20000 samples >"short/${words[i % 6]}.bin"
    done
} >trace.csv
for bin in "$2" "$scratch/windows"; do
    rm -f late.db*
    replay=streamctl
    [ "$bin" != "$2" ] || replay=$2/streamctl
    "$bin/streamd" --assets short --db late.db --cache cache --device disc -- \
        "$replay" replay trace.csv --json | tee replay.json | jq -e '.uses == 12 and .late + .unjudged == 6' >/dev/null ||
        { cat replay.json && false; }
done
echo "ok: a replay has the same late uses as on Linux"

bash "$top/tests/platforms/exchange_test.sh" "$2" "$scratch/windows"
