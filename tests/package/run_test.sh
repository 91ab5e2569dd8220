# shellcheck shell=bash
# run_test.sh: how ./run installs what is missing, with a stand-in for apt-get.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/apt-get" <<'END'
#!/bin/sh
echo "Unpacking $*"
echo "debconf: chatter" >&2
exit "$APT_STATUS"
END
printf '#!/bin/sh\nexec "$@"\n' >"$scratch/sudo"
printf '#!/bin/sh\n' >"$scratch/dpkg-query"
chmod +x "$scratch"/*

install_with_status() {
    APT_STATUS=$1 PATH=$scratch:$PATH bash -c 'source scripts/common.sh; need some-package' 2>&1
}

said=$(install_with_status 0)
[ "$said" = "== Installing some-package" ] || { echo "FAILED: $said" && exit 1; }
if said=$(install_with_status 100) || [[ $said != *Unpacking*chatter*"apt-get"*failed* ]]; then
    echo "FAILED: $said"
    exit 1
fi
echo "ok: apt's output shows only when it fails"
