# shellcheck shell=bash
# layers.sh BUILD_DIR, in the top folder of a tree that is built there with compile_commands.json.
# Checks that dependencies point one way. A module is a .c file with the header of the same name.
set -euo pipefail

# Lowest first. A file belongs to the longest entry that holds it, and may not depend on later ones.
order=(
    include platform schema base codec
    client client/openal client/gl client/dropin
    daemon/core/types daemon/core/heap daemon/core/storage daemon/core/scheduler daemon/core/planner
    daemon/core daemon/sheets daemon/declarations
    daemon/assets daemon/stats daemon/settings daemon/server daemon/embed daemon/dropin
    daemon/main.c
    tools examples tests
)
platform_only='memfd_create|eventfd|inotify_[a-z_]+|SCM_RIGHTS|MAP_FIXED|F_SETLEASE|RWF_NOWAIT|_WIN32'
platform_only+='|uv_poll_[a-z]+'

commands=${1:?name a build folder, such as build/test}/compile_commands.json
[ -e "$commands" ] || { echo "layers: there is no $commands: build first" >&2 && exit 2; }

mapfile -t sources < <(find . \( -path ./build -o -path ./tests -o -name '.?*' \) -prune -o \
    -type f \( -name '*.[ch]' -o -name '*.def' \) -printf '%P\n' | sort)

# Prints "object SOURCE OBJECT" for each compiled source of this tree, and then their symbols.
list_symbols() {
    local pairs
    pairs=$(awk -F'"' -v top="$(pwd -P)/" '
        $2 == "directory" { directory = $4 }
        $2 == "command" { object = $0; sub(/.* -o /, "", object); sub(/ .*/, "", object) }
        $2 == "file" && index($4, top) == 1 {
            source = substr($4, length(top) + 1)
            if (source !~ /^(build|tests)\//) print "object\t" source "\t" directory "/" object
        }' "$commands")
    [ -n "$pairs" ] || { echo "layers: $commands is of another tree" >&2 && return 2; }
    echo "$pairs"
    cut -f3 <<<"$pairs" | xargs -d '\n' nm --print-file-name --portability --extern-only 2>/dev/null |
        sed -E 's/^(.*): ([^ ]+) (.).*/symbol\t\1\t\2\t\3/'
}

symbols=$(list_symbols) || { echo "layers: build everything in $1 first" >&2 && exit 2; }
{
    printf 'source\t%s\n' "${sources[@]}"
    awk -v names="$platform_only" '
        FILENAME !~ /^(platform|include)\// && match($0, names) {
            print "name\t" FILENAME "\t" FNR "\t" substr($0, RSTART, RLENGTH)
        }
        /^[ \t]*#[ \t]*include/ && split($0, part, /["<>]/) > 2 {
            print "include\t" FILENAME "\t" FNR "\t" part[2]
        }' "${sources[@]}"
    echo "$symbols"
} | awk -F'\t' -v order="${order[*]}" -f "$(dirname "${BASH_SOURCE[0]}")/layers.awk" >&2
