# shellcheck shell=bash
# ./run demo world [OPTION]...: the options are example-world's. With no display it saves pictures.
source scripts/common.sh

need "${core_packages[@]}" "${graphics_packages[@]}"
configure graphics -DSTREAMD_GRAPHICS=ON
compile graphics example-world streamd streamctl streamd-bake

top=$PWD
[ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ] || set -- --png "$top/build/world" "$@"
cd "${caller_dir:?}"
exec "$top/build/graphics/bin/example-world" "$@"
