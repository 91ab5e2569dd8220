# shellcheck shell=bash
# ./run package arm64
source scripts/common.sh
source scripts/arm64_sysroot.sh

[ $# -eq 0 ] || fail "package arm64 takes no arguments: the graphics package is not cross-built" 2
need "${deb_packages[@]}"
configure_arm64 package-arm64 -DCMAKE_INSTALL_PREFIX=/usr -DSTREAMD_EXAMPLES=OFF \
    -DCMAKE_INSTALL_LIBDIR=lib/aarch64-linux-gnu
compile package-arm64

step "Packing"
rm -f build/package-arm64/*.deb
(cd build/package-arm64 && DEB_HOST_ARCH=arm64 cpack >/dev/null)
ls build/package-arm64/*.deb
