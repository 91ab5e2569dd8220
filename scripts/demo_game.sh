# shellcheck shell=bash
# ./run demo game [GAME]: one of Debian's games, unmodified, with and without streamd --drop-in.
source scripts/common.sh

game=${1:-openclonk}
[[ " ${game_packages[*]} " == *" $game "* ]] || fail "there is no game '$game': try ${game_packages[*]}" 2
need "${screen_packages[@]}" "$game"
build_release

home=$PWD/build/demo-game/$game
rm -rf "$home"
play() {
    bash scripts/play_game.sh "$game" "$home" "$@"
}
through=("$PWD/build/release/bin/streamd" --drop-in)

step "A first run of $game through streamd, which stores its sounds"
play 5 "${through[@]}" >/dev/null
step "On OpenAL alone"
without=$(play 15)
step "A second run through streamd"
with=$(play 15 "${through[@]}")

echo
grep -a '^streamd: ' "$home/log" | grep -av -e '^streamd: to ' -e 'watch it with'
echo
awk -v without="$without" -v with="$with" 'BEGIN {
    split(without, a); split(with, b); MiB = 1048576
    printf "%-38s %12s %12s %12s\n", "measured from outside", "OpenAL alone", "with streamd", "difference"
    row = "%-38s %12.1f %12.1f %+12.1f\n"
    printf row, "peak memory (PSS) with the daemon, MiB", a[1] / MiB, b[1] / MiB, (b[1] - a[1]) / MiB
    printf row, "peak memory in play, MiB", a[7] / MiB, b[7] / MiB, (b[7] - a[7]) / MiB
    printf row, "mean memory in play, MiB", a[2] / MiB, b[2] / MiB, (b[2] - a[2]) / MiB
    printf row, "loading, s", a[3] / 1000, b[3] / 1000, (b[3] - a[3]) / 1000
}'
echo
echo "To try a game of your own: ${through[*]} -- GAME"
