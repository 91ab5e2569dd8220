# shellcheck shell=bash
# Packages that Debian 12 lacks, or has for another processor. They are downloaded with an apt state
# of their own and unpacked under build/, so the machine's packages and sources stay as they are.

# private_apt FOLDER SUITE ARCHITECTURE deb|deb-src sets up that state, and the array `apt_options`.
private_apt() {
    local state=$1 mirror
    has_apt || return 1
    # shellcheck disable=SC2016
    local query=(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian')
    [ -n "$("${query[@]}")" ] || apt_as_root update
    mirror=$("${query[@]}" | sed -n 1p)
    [ -n "$mirror" ] || return 1
    mkdir -p "$state"/{lists/partial,cache/archives/partial,none}
    : >"$state/status"
    printf "%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main\n" "${@:4}" \
        >"$state/sources.list"
    apt_options=(-qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none"
        -o Dir::State::Lists="$state/lists" -o Dir::State::Status="$state/status"
        -o Dir::Cache="$state/cache" -o APT::Architecture="$3" -o APT::Architectures="$3"
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none)
    [ -n "$(find "$state/lists" -maxdepth 1 -name '*_main_*' -mmin -60)" ] ||
        { apt-get "${apt_options[@]}" update && touch "$state"/lists/*_main_*; }
}

# Sets STREAMD_MINIAUDIO to the folder of miniaudio.h, unless it is set already or none can be had.
find_miniaudio() {
    local target=$PWD/build/miniaudio apt_options
    [ -z "${STREAMD_MINIAUDIO:-}" ] || return 0
    [ ! -e /usr/include/miniaudio.h ] || target=/usr/include
    if [ ! -e "$target/miniaudio.h" ]; then
        step "Downloading Debian 13's libminiaudio-dev into build/miniaudio"
        if private_apt "$target/apt" trixie amd64 deb &&
            (cd "$target/apt" && apt-get "${apt_options[@]}" download libminiaudio-dev); then
            dpkg -x "$target"/apt/*.deb "$target/apt"
            mv "$target/apt/usr/include/miniaudio.h" "$target"
        fi
        rm -rf "$target/apt"
    fi
    if [ -e "$target/miniaudio.h" ]; then
        export STREAMD_MINIAUDIO=$target
    else
        step "Leaving out what uses miniaudio: set STREAMD_MINIAUDIO to the folder of miniaudio.h"
    fi
}
