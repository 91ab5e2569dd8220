# shellcheck shell=bash
# Real games' sounds, for the demo and the benchmarks. They are unpacked from Debian's packages into
# $game_files, once, and nothing is installed.

game_files=${STREAMD_GAME_FILES:-$PWD/build/games}

# fetch_files FOLDER PACKAGE MEGABYTES PATH... puts those paths, which are under /usr/share/games,
# in $game_files/FOLDER. The folder `sound` of a .pk3 archive is unpacked beside it.
fetch_files() {
    local target=$game_files/$1 package=$2 megabytes=$3 path
    local part=$target.part
    shift 3
    [ ! -e "$target" ] || return 0
    has_apt || fail "missing: $* of Debian's $package; unpack it in $target"

    step "Downloading Debian's $package ($megabytes MB)"
    rm -rf "$part" && mkdir -p "$part/files"
    apt-cache show "$package" >/dev/null 2>&1 || apt_as_root update
    (cd "$part" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package") ||
        fail "cannot download $package; run apt-get update, and on Ubuntu enable 'universe'"
    dpkg-deb --fsys-tarfile "$part"/*.deb | tar -x -C "$part" "${@/#/./usr/share/games/}"
    for path in "${@/#/"$part"/usr/share/games/}"; do
        [[ $path != *.pk3 ]] || (cd "$part/files" && cmake -E tar xf "$path" -- sound)
        mv "$path" "$part/files"
    done
    mv "$part/files" "$target" && rm -rf "$part"
}

fetch_ufoai() {
    fetch_files zones/ufoai ufoai-sound 19 ufoai/base/0snd.pk3
    rm -f "$game_files/zones/ufoai/0snd.pk3"
}

fetch_zones() {
    fetch_ufoai
    fetch_files zones/flare flare-game 123 flare/mods/fantasycore/{soundfx,music}
    fetch_files zones/wesnoth wesnoth-1.16-data 146 wesnoth/1.16/data/core/sounds
}

fetch_openarena() {
    fetch_files openarena openarena-data 44 openarena/baseoa/pak0.pk3
}
