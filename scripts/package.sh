# shellcheck shell=bash
# ./run package [graphics]
source scripts/common.sh

[[ $# -le 1 && ${1:-graphics} = graphics ]] || fail "package takes only the word 'graphics'" 2
graphics=OFF
needed=("${core_packages[@]}" "${deb_packages[@]}")
if [ $# -eq 1 ]; then
    graphics=ON
    needed+=("${graphics_packages[@]}")
fi
need "${needed[@]}"
configure package -DCMAKE_INSTALL_PREFIX=/usr -DSTREAMD_EXAMPLES=OFF -DSTREAMD_GRAPHICS=$graphics
compile package

step "Packing"
rm -f build/package/*.deb
(cd build/package && cpack >/dev/null)
ls build/package/*.deb
