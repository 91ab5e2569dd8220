# shellcheck shell=bash disable=SC2154
# Builds what streamd links on Windows from Debian's source packages, into $STREAMD_SYSROOT. What is
# LGPL becomes a DLL, and the rest static libraries. Each is built once.

export STREAMD_SYSROOT=${STREAMD_SYSROOT:-$PWD/build/windows-libraries}
mingw=x86_64-w64-mingw32
windows_toolchain=$PWD/cmake/toolchains/windows.cmake

# fetch_source SUITE PACKAGE unpacks it, with Debian's patches, in $STREAMD_SYSROOT/source/PACKAGE.
# Signatures and documentation are left out: apt has the checksums from the signed index.
fetch_source() {
    local state=$STREAMD_SYSROOT/source/apt-$1 target=$STREAMD_SYSROOT/source/$2
    local apt_options uri file checksum patch
    private_apt "$state" "$1" amd64 deb-src || fail "the Windows build needs Debian's sources and apt"
    rm -rf "$target" && mkdir -p "$target"
    while read -r uri file _ checksum; do
        [[ $file =~ \.(orig|debian)\.tar\.[a-z0-9]+$ ]] || continue
        /usr/lib/apt/apt-helper "${apt_options[@]}" download-file "${uri//\'/}" "$state/$file" \
            "$checksum" >/dev/null
        tar -xf "$state/$file" -C "$target" --strip-components="$([[ $file == *.orig.* ]] && echo 1 || echo 0)"
    done < <(apt-get "${apt_options[@]}" --print-uris source "$2")
    [ -e "$target/debian/copyright" ] || fail "cannot download the source of Debian's $2"
    while read -r patch _; do
        patch -s -p1 -d "$target" -i "debian/patches/$patch"
    done < <(grep -sv '^\(#\|$\)' "$target/debian/patches/series")
    install -D -m 644 "$target/debian/copyright" "$STREAMD_SYSROOT/licenses/$2.txt"
}

# with_cmake FOLDER [OPTION]...
with_cmake() {
    cmake -S "$1" -B out -G Ninja --toolchain "$windows_toolchain" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_C_FLAGS_RELEASE='-O2 -DNDEBUG' -DCMAKE_INSTALL_PREFIX="$STREAMD_SYSROOT" \
        -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_TESTING=OFF "${@:2}"
    cmake --build out
    cmake --install out --strip
}

# describe MODULE VERSION LIBRARIES [CFLAGS] writes a file for pkg-config.
describe() {
    mkdir -p "$STREAMD_SYSROOT"/{bin,include,lib/pkgconfig}
    printf '%s\n' "Name: $1" "Description: $1" "Version: $2" "Libs: -L$STREAMD_SYSROOT/lib $3" \
        "Cflags: -I$STREAMD_SYSROOT/include ${4:-}" >"$STREAMD_SYSROOT/lib/pkgconfig/$1.pc"
}

build_libogg() {
    with_cmake . -DINSTALL_DOCS=OFF
}

build_libvorbis() {
    with_cmake .
}

build_opus() {
    touch opus_buildtype.cmake # the tarball lacks it
    with_cmake . -DOPUS_STACK_PROTECTOR=OFF
    describe opus 1.3.1 -lopus "-I$STREAMD_SYSROOT/include/opus"
}

build_flac() {
    with_cmake . -D{BUILD_{CXXLIBS,PROGRAMS,EXAMPLES,DOCS},INSTALL_MANPAGES}=OFF \
        -DWITH_{FORTIFY_SOURCE,STACK_PROTECTOR,ASM}=OFF
    describe flac 1.4.2 '-lFLAC -logg' -DFLAC__NO_DLL
}

build_mpg123() {
    with_cmake ports/cmake -DBUILD_SHARED_LIBS=ON -DBUILD_{LIBOUT123,PROGRAMS}=OFF
    rm "$STREAMD_SYSROOT/bin/libsyn123.dll"
}

build_libsndfile() {
    with_cmake . -D{BUILD_SHARED_LIBS,ENABLE_COMPATIBLE_LIBSNDFILE_NAME}=ON \
        -D{ENABLE_{EXTERNAL_LIBS,MPEG,CPACK},BUILD_{PROGRAMS,EXAMPLES},INSTALL_MANPAGES}=OFF
}

build_jansson() {
    with_cmake . -DJANSSON_{EXAMPLES,BUILD_DOCS}=OFF -DJANSSON_WITHOUT_TESTS=ON
}

build_libcsv() {
    describe csv 3.0.3 -lcsv
    $mingw-gcc-posix -O2 -s -shared -static -I. libcsv.c -o "$STREAMD_SYSROOT/bin/libcsv.dll" \
        -Wl,--out-implib,"$STREAMD_SYSROOT/lib/libcsv.dll.a"
    cp csv.h "$STREAMD_SYSROOT/include"
}

build_libuv1() {
    cmake -S . -B out -G Ninja --toolchain "$windows_toolchain" -DBUILD_TESTING=OFF -DCMAKE_C_FLAGS=-O2
    cmake --build out --target uv_a
    describe libuv 1.44.2 '-luv_a -lpsapi -liphlpapi -luserenv -lws2_32'
    cp -r include/* "$STREAMD_SYSROOT/include"
    cp out/libuv_a.a "$STREAMD_SYSROOT/lib"
}

build_sqlite3() {
    make -f Makefile.linux-gcc TOP="$PWD" sqlite3.c
    $mingw-gcc-posix -O1 -c sqlite3.c -DSQLITE_ENABLE_MATH_FUNCTIONS -DSQLITE_OMIT_LOAD_EXTENSION
    describe sqlite3 "$(cat VERSION)" -lsqlite3
    $mingw-ar rcs "$STREAMD_SYSROOT/lib/libsqlite3.a" sqlite3.o
    cp sqlite3.h "$STREAMD_SYSROOT/include"
}

build_openal-soft() {
    with_cmake . -DALSOFT_{UTILS,EXAMPLES,EAX,BACKEND_PORTAUDIO,UPDATE_BUILD_VERSION}=OFF \
        -DALSOFT_INSTALL_{CONFIG,HRTF_DATA,AMBDEC_PRESETS}=OFF -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG'
}

# Headers that serve as the machine has them: concurrencykit's ring, and BSD's lists.
copy_headers() {
    describe ck 0.7.1 ''
    describe zlib 1.2.13 -l:libz.a
    cp -r /usr/include/{ck_*.h,gcc} "$STREAMD_SYSROOT/include"
    install -D -m 644 "/usr/include/$(cc -print-multiarch)/sys/queue.h" "$STREAMD_SYSROOT/include/sys/queue.h"
    install -D -m 644 /usr/share/doc/libck-dev/copyright "$STREAMD_SYSROOT/licenses/ck.txt"
    cp /usr/share/doc/libz-mingw-w64-dev/copyright "$STREAMD_SYSROOT/licenses/zlib.txt"
    cp /usr/share/doc/mingw-w64-common/copyright "$STREAMD_SYSROOT/licenses/mingw-w64.txt"
    cp /usr/share/common-licenses/LGPL-2{,.1} "$STREAMD_SYSROOT/licenses"
}

# build_library SUITE PACKAGE
build_library() {
    local source=$STREAMD_SYSROOT/source/$2 status
    [ ! -e "$STREAMD_SYSROOT/built/$2" ] || return 0
    step "Building $2 for Windows"
    fetch_source "$1" "$2"
    set +e # `set -e` does nothing inside a command that is tested
    (set -e && cd "$source" && "build_$2") >"$source.log" 2>&1
    status=$?
    set -e
    [ $status = 0 ] || { tail -30 "$source.log" >&2 && fail "$2 does not build: see $source.log"; }
    rm -rf "$source"
    install -D /dev/null "$STREAMD_SYSROOT/built/$2"
}

# build_windows_libraries ON|OFF says whether OpenAL Soft is wanted, which takes as long as the rest.
build_windows_libraries() {
    local package
    need "${windows_packages[@]}"
    copy_headers
    for package in libogg libvorbis opus flac mpg123 libsndfile jansson libcsv libuv1 sqlite3; do
        build_library bookworm $package
    done
    [ "$1" = OFF ] || build_library trixie openal-soft
}
