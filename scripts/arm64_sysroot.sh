# shellcheck shell=bash disable=SC2154
# Unpacks Debian's arm64 builds of what streamd and its tests link into $STREAMD_ARM64_SYSROOT. They
# are of this machine's own release, so that they suit its cross compiler.

export STREAMD_ARM64_SYSROOT=${STREAMD_ARM64_SYSROOT:-$PWD/build/arm64-sysroot}

arm64_libraries() {
    printf '%s\n' "${core_packages[@]%%=*}" libcriterion-dev libzip-dev libphysfs-dev |
        grep -e '-dev$' | sort -u
}

# unpack_arm64 DEB FOLDER. qemu looks in the sysroot first for every path, so only libraries go there.
unpack_arm64() {
    local list
    dpkg-deb --fsys-tarfile "$1" |
        tar -x -C "$2" --anchored --exclude=./{bin,etc,sbin,var,usr/{bin,sbin,share/{doc,man}}}
    # dpkg-shlibdeps learns from these which package has each library.
    dpkg-deb --control "$1" "$1.control"
    for list in shlibs symbols; do
        [ ! -e "$1.control/$list" ] || cat "$1.control/$list" >>"$2/DEBIAN/$list"
    done
}

make_arm64_sysroot() {
    local root=$STREAMD_ARM64_SYSROOT state=$STREAMD_ARM64_SYSROOT.apt apt_options libraries deb link
    mapfile -t libraries < <(arm64_libraries)
    [ "$(cat "$root/DEBIAN/asked" 2>/dev/null)" != "${libraries[*]}" ] || return 0
    [[ ! -e $root || -d $root/DEBIAN ]] ||
        fail "$root is not a sysroot made by ./run: set STREAMD_ARM64_SYSROOT to a new folder"

    step "Downloading Debian's arm64 libraries into ${root#"$PWD"/}"
    rm -rf "$root" "$state"
    mkdir -p "$root/DEBIAN"
    private_apt "$state" "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" arm64 deb ||
        fail "the arm64 cross-build needs Debian and its apt; on an arm64 machine, use ./run build"
    apt-get "${apt_options[@]}" install --download-only --no-install-recommends "${libraries[@]}"
    for deb in "$state"/cache/archives/*.deb; do
        unpack_arm64 "$deb" "$root"
    done
    find "$root" -lname '/*' -print0 | while read -rd '' link; do
        ln -sfr "$root$(readlink "$link")" "$link"
    done
    rm -rf "$state"
    echo "${libraries[*]}" >"$root/DEBIAN/asked"
}

# configure_arm64 NAME [CMAKE_OPTION]...
configure_arm64() {
    need "${arm64_packages[@]}"
    make_arm64_sysroot
    configure "$@" -DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/toolchains/arm64.cmake"
}
