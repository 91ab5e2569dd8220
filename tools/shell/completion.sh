# shellcheck shell=bash
# Bash completion for streamd, streamctl and streamd-bake. Commands and options come from the
# program's own --help. Whatever else is typed falls back to file names.

_streamd_help() {
    COLUMNS=9999 LC_ALL=C "$@" --help 2>/dev/null
}

# Prints the words that an option takes, if they are few.
_streamd_values() {
    case $1 in
    --latency) echo low med high ;;
    --resident) echo always never auto ;;
    --device | --cache-device) echo disc hdd sdcard ssd ;;
    --policy) echo learned lru gdsf pin list ;;
    --without) echo heads siblings space order next hints ;;
    --watch | --read-only) echo on off ;;
    --byte-order) echo little big ;;
    esac
}

_streamd_complete() {
    local program=${1/#\~/$HOME} typed=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
    local help commands command word words=""
    COMPREPLY=()
    # Bash splits --option=value into three words.
    if [ "$typed" = = ]; then
        typed=""
    elif [ "$option" = = ]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    help=$(_streamd_help "$program")
    commands=$(sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p' <<<"$help")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [ "$word" != -- ] || return 0
        if [[ -z ${command-} && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* && -n $word ]]; then
            command=$word
            help=$(_streamd_help "$program" "$command")
        fi
    done

    if [[ $option == --* && ($help == *" $option="* || ($typed != -* && $help == *" ${option}[=on|off]"*)) ]]; then
        words=$(_streamd_values "$option")
    elif [[ $typed == -* ]]; then
        words=$(sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p' <<<"$help")
    elif [ -z "${command-}" ]; then
        words=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}

complete -o default -F _streamd_complete streamd streamctl streamd-bake
