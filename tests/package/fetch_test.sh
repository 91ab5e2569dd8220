# shellcheck shell=bash
# fetch_test.sh: builds a game that fetches this tree by a git URL.
# shellcheck source=tests/package/game.sh
source "$(dirname "${BASH_SOURCE[0]}")/game.sh"

# A repository of the tree as it stands, so that work that is not yet committed is tested too.
git init -q -b main repository
git --git-dir=repository/.git --work-tree="$top" add -A
git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm tree

also_build=(streamd)
build_game -DSTREAMD_URL="file://$scratch/repository"
if grep -iE '^[a-z0-9_]*(gles|egl|assimp)[a-z0-9_]*:' game/build/CMakeCache.txt; then
    exit 1
fi
echo "ok: the build looks for no GL and no Assimp"
check_streaming game/build/_deps/streamd-build/bin/streamd --assets assets
