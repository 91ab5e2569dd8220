# shellcheck shell=bash
# ./run soak [SECONDS]
source scripts/common.sh

[[ $# -le 1 && ${1:-1} =~ ^[1-9][0-9]*$ ]] || fail "soak takes whole seconds" 2
configure_everything test
compile test soak
step "Soaking"
build/test/tests/soak "$@" || fail "the soak failed"
