# shellcheck shell=bash
# play_game.sh GAME HOME SECONDS [STREAMD FLAG...]
#
# Runs one of Debian's games for SECONDS after it has loaded, with no screen, sound card or network,
# and through streamd if that is named. What they print goes to HOME/log. Prints seven figures:
#   the peak PSS of all the processes, and its mean during play, in bytes;
#   the time and the CPU time until the game had loaded, in ms;
#   the CPU time of the daemon and of the drop-in's threads during play, in percent of a core;
#   the peak PSS without mapped files, which other programs that share a library cannot change;
#   the peak PSS during play.
set -euo pipefail

# OpenClonk refuses to run as root, so the caller appears as another user.
if [ -z "${STREAMD_GAME_ISOLATED:-}" ]; then
    STREAMD_GAME_ISOLATED=1 exec unshare --user --map-user=65534 --map-group=65534 --net \
        xvfb-run -a -s '-screen 0 800x600x24' bash "$0" "$@"
fi

game=$1 seconds=$3
mkdir -p "$2"
cd "$2"
shift 3
export HOME=$PWD ALSOFT_DRIVERS=null LP_NUM_THREADS=1 PATH=$PATH:/usr/games
export XDG_CACHE_HOME=$HOME/.cache XDG_RUNTIME_DIR=$HOME
unset XDG_CONFIG_HOME XDG_DATA_HOME WAYLAND_DISPLAY STREAMD_SOCKET

# `loaded` is what the game prints once it has.
case $game in
openclonk)
    mkdir -p Bot.ocp
    printf '%s\n' '[Player]' Name=Bot '[Preferences]' \
        Control=WASD_Hotkeys_IntQueue_MouseCon_Tooltips >Bot.ocp/Player.txt
    flags=(--nonetwork /usr/share/games/openclonk/Worlds.ocf/GoldRush.ocs "$HOME/Bot.ocp")
    loaded='Game started'
    ;;
colobot)
    flags=(-runscene missions801 -resolution 640x480)
    loaded='Created shadow map texture'
    ;;
openarena)
    flags=(+set s_useOpenAL 1 +set r_fullscreen 0 +set r_mode 0 +set cl_renderer opengl1
        +set com_maxfps 30 +set cg_deferPlayers 0 +set sv_maxclients 8 +devmap oa_dm1)
    for bot in Angelyss Arachna Gargoyle Grism Kyonshi Major Merman; do
        flags+=(+addbot "$bot" 4)
    done
    flags+=(+wait 100 +team spectator +wait 20 +follownext)
    loaded=CL_InitCGame
    ;;
warzone2100)
    flags=(--skirmish=highground.json --autogame --window --resolution=800x600 --sound)
    loaded='Started writing replay file'
    ;;
megaglest)
    flags=(--load-scenario=storming --resolution=640x480 --fullscreen=false)
    loaded='Game unique identifier'
    ;;
*) echo "play_game: there is no game '$game'" >&2 && exit 2 ;;
esac

# Sets `family` to the process and its descendants.
find_family() {
    local i children
    family=("$top")
    for ((i = 0; i < ${#family[@]}; i++)); do
        children=()
        read -ra children <"/proc/${family[i]}/task/${family[i]}/children" || true
        family+=("${children[@]}")
    done 2>/dev/null
}

# Sets `pss` to the family's, and `mapped` to the part of it that is files. A peak can come and go
# between two looks, so if the kernel's own peak of a process's RSS has risen since the last, `spike`
# is how far that is above its RSS now.
declare -A highest
measure_memory() {
    local process key value high
    pss=0 mapped=0 spike=0
    for process in "${family[@]}"; do
        high=0
        while read -r key value _; do
            case $key in
            VmHWM:) high=$value ;;
            VmRSS:) ((high <= ${highest[$process]:-0})) || spike=$((spike + (high - value) * 1024)) ;;
            Pss:) pss=$((pss + value * 1024)) ;;
            Pss_File:) mapped=$((mapped + value * 1024)) ;;
            esac
        done < <(grep -hE '^(Vm|Pss)' "/proc/$process/"{status,smaps_rollup})
        highest[$process]=$high
    done 2>/dev/null
}

# Prints the CPU time in ms of the whole family, or only of the daemon and the drop-in's threads.
cpu_ms() {
    local process thread files=()
    for process in "${family[@]}"; do
        if [[ $1 == all || $process == "$daemon" ]]; then
            files+=("/proc/$process/stat")
            continue
        fi
        for thread in "/proc/$process/task/"*; do
            [[ $(<"$thread/comm") != streamd-* ]] || files+=("$thread/stat")
        done
    done 2>/dev/null
    { cat /dev/null "${files[@]}" 2>/dev/null || true; } | sed 's/.*) //' |
        awk -v hz="$(getconf CLK_TCK)" '{ ticks += $12 + $13 } END { printf "%d", ticks * 1000 / hz }'
}

now_ms() {
    now=$((${EPOCHREALTIME/[.,]/} / 1000))
}

stop() {
    kill "$top" 2>/dev/null || true
    for _ in {1..100}; do
        kill -0 "$top" 2>/dev/null || break
        sleep 0.1
    done
    kill -KILL "${family[@]}" 2>/dev/null || true
}

now_ms
started=$now
[ $# -eq 0 ] || set -- "$@" --
: >log
stdbuf -oL "$@" "$game" "${flags[@]}" </dev/null >log 2>&1 &
top=$! daemon=${1:+$!} peak=0 own_peak=0 play_peak=0 sum=0 samples=0 playing=
trap stop EXIT
# The loop below looks too seldom to time a short load.
rm -f loaded_at
tail -n +1 -f --pid="$top" log | { grep -qa "$loaded" && now_ms && echo "$now" >loaded_at; } &
while now_ms && ((${playing:-now} + seconds * 1000 > now)); do
    find_family
    measure_memory
    if ((pss == 0 || now - started > (seconds + 300) * 1000)); then
        tail log >&2
        echo "play_game: $game ended early, or did not load in 5 minutes" >&2
        exit 1
    fi
    peak=$((pss + spike > peak ? pss + spike : peak))
    own_peak=$((pss - mapped + spike > own_peak ? pss - mapped + spike : own_peak))
    if [ -n "$playing" ]; then
        sum=$((sum + pss)) samples=$((samples + 1))
        play_peak=$((pss + spike > play_peak ? pss + spike : play_peak))
    elif [ -s loaded_at ]; then
        playing=$now load_cpu=$(cpu_ms all) ours_before=$(cpu_ms ours)
    fi
    sleep 0.1
done
hundredths=$((($(cpu_ms ours) - ours_before) * 10000 / (now - playing)))
printf '%d %d %d %d %d.%02d %d %d\n' "$peak" $((sum / samples)) $(($(<loaded_at) - started)) \
    "$load_cpu" $((hundredths / 100)) $((hundredths % 100)) "$own_peak" "$play_peak"
