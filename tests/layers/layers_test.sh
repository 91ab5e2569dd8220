# shellcheck shell=bash
# layers_test.sh LAYERS_SH: runs the layer check on small trees.
set -euo pipefail

check=$1
top=$(realpath "$(mktemp -d)")
trap 'rm -rf "$top"' EXIT

# tree [FILE TEXT]... compiles a new tree of these files, and lists it as CMake does.
tree() {
    cd "$(mktemp -d -p "$top")"
    mkdir build
    set -- base/plain.c 'int plain;' "$@"
    while [ $# -gt 0 ]; do
        mkdir -p "$(dirname "$1")"
        printf '%b\n' "$2" >"$1"
        shift 2
    done
    find . -name '*.c' -printf '%P\n' | while read -r file; do
        cc -w -I. -Iinclude -c "$file" -o "build/${file//\//_}.o"
        printf '{\n"directory": "%s",\n"command": "cc -o %s -c %s",\n"file": "%s"\n},\n' \
            "$PWD/build" "${file//\//_}.o" "$PWD/$file" "$PWD/$file"
    done >build/compile_commands.json
}

# expect STATUS [TEXT]...
expect() {
    local status=0 said text
    said=$(bash "$check" build 2>&1) || status=$?
    [ "$status" = "$1" ] || { echo "FAILED at line ${BASH_LINENO[0]}: $status: $said" && exit 1; }
    for text in "${@:2}"; do
        [[ $said == *"$text"* ]] || { echo "FAILED: no '$text' in: $said" && exit 1; }
    done
}

tree base/a.h 'int a(void);' base/a.c '#include "base/a.h"\nint a(void) { return 1; }' \
    tools/b.c '#include "base/a.h"\n#include <stdio.h>\nint main(void) { return a(); }' \
    platform/wake.c '/* eventfd */' tests/t.c '/* MAP_FIXED */' \
    client/c.h '' daemon/embed/e.c '#include "client/c.h"'
expect 0

tree base/a.h '' base/b.h '' base/a.c '#include "base/b.h"' base/b.c '#include "a.h"'
expect 1 'cycle: base/a -> base/b -> base/a' 'base/b.c:1 includes base/a.h'

# A header that all share does not hide calls in a circle.
tree base/all.h 'int a(void), b(void), c(void);' \
    base/a.c '#include "base/all.h"\nint a(void) { return b(); }' \
    base/b.c '#include "base/all.h"\nint b(void) { return c(); }' \
    base/c.c '#include "base/all.h"\nint c(void) { return a(); }'
expect 1 'cycle: base/a -> base/b -> base/c -> base/a' 'base/c.c uses a of base/a.c'

tree base/a.h '' base/a.c 'int b(void);\nint a(void) { return b(); }' \
    base/b.c '#include "base/a.h"\nint b(void) { return 0; }'
expect 1 'cycle: base/a -> base/b -> base/a'

tree tools/t.h '' base/a.c '\n#include "../tools/t.h"'
expect 1 'base/a.c:2 includes tools/t.h, but tools is above base'

tree client/openal/o.h '' client/c.h '#include <client/openal/o.h>'
expect 1 'client/openal is above client'

tree tests/t.h '' tools/a.c '#include "tests/t.h"'
expect 1 'tests is above tools'

tree tools/t.c 'int t;' base/a.c 'extern int t;\nint a(void) { return t; }'
expect 1 'base/a.c uses t of tools/t.c, but tools is above base'

tree client/c.h '' daemon/server/s.c '#include "client/c.h"'
expect 1 'only embed/ may use client/'

tree extra/x.h ''
expect 1 'extra/x.h is in no folder of the order'

for name in memfd_create eventfd inotify_init1 SCM_RIGHTS MAP_FIXED F_SETLEASE RWF_NOWAIT; do
    tree client/c.h "/* $name */"
    expect 1 "client/c.h:1 names ${name%1}"
done

# Neither a name that two programs define nor one that the drop-in takes over is a dependency.
tree tools/x/a.c 'int f(void);\nint g(void) { return f(); }' tools/x/b.c 'int f(void) { return 0; }' \
    examples/y.c 'int f(void) { return 1; }' \
    client/dropin/d.c 'int puts(const char *s) { return 0; }' \
    base/a.c 'int puts(const char *);\nint a(void) { return puts(""); }'
expect 0

rm build/base_a.c.o
expect 2 'build everything'
echo ok
