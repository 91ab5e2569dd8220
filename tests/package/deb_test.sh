# shellcheck shell=bash
# deb_test.sh BUILD_DIR: packs a build, and uses the unpacked files as a game's studio would.
# shellcheck source=tests/package/game.sh
source "$(dirname "${BASH_SOURCE[0]}")/game.sh"

command -v dpkg-shlibdeps >/dev/null || { echo "skipped: there is no dpkg-shlibdeps" && exit 77; }
cpack --config "$1/CPackConfig.cmake" -B debs >/dev/null
dpkg-deb --extract debs/streamd_*.deb root

depends=$(dpkg-deb --field debs/streamd_*.deb Depends)
for library in libuv1 libsqlite3 libsndfile1 libvorbis0a libopus0 libflac libmpg123; do
    grep -q $library <<<"$depends"
done
if grep -iE 'gl|assimp|sdl|tiff|gdal' <<<"$depends"; then
    exit 1
fi
echo "ok: the package depends on $depends"

# The drop-in has OpenAL's SONAME, and must never be taken for it.
if [ -e "$1/tests/dropin_script" ]; then
    if dpkg-deb --info debs/streamd_*.deb shlibs | grep '^libopenal'; then
        exit 1
    fi
    summary=$(ALSOFT_DRIVERS=null root/usr/bin/streamd --drop-in --cache cache --db drop-in.db \
        --socket drop-in.sock -- "$1/tests/dropin_script" load play 2>&1)
    grep -q 'late: 0 of 16' <<<"$summary"
    echo "ok: the packaged drop-in runs a game"
fi

build_game -DCMAKE_PREFIX_PATH="$scratch/root/usr"

# The daemon is started as the unit would start it, for a game named "default".
unit=root/usr/lib/systemd/user/streamd@.service
mkdir -p config/streamd
echo "assets = $scratch/assets" >config/streamd/default.ini
read -ra command < <(sed -n "s|%E|config|; s|%i|default|g; s|^ExecStart=|root/usr/bin/|p" $unit)
check_streaming "${command[@]}"
if command -v systemd-analyze >/dev/null; then
    sed "s|^ExecStart=|&$scratch/root/usr/bin/|" $unit >streamd@default.service
    complaints=$(systemd-analyze --user verify ./streamd@default.service 2>&1 | grep streamd || true)
    [ -z "$complaints" ] || { echo "$complaints" && false; }
    echo "ok: systemd accepts the unit"
fi

for graphics in debs/streamd-graphics_*.deb; do
    [ -e "$graphics" ] || continue
    dpkg-deb --field "$graphics" Depends | grep 'streamd (=' | grep -q assimp
    dpkg-deb --extract "$graphics" root
    root/usr/bin/streamd-bake --help >/dev/null
    echo 'target_link_libraries(beside PRIVATE streamd::crowd streamd::terrain)' >>game/CMakeLists.txt
    cmake --build game/build >/dev/null
    echo "ok: the graphics package adds to it"
done
