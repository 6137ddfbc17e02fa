#!/bin/sh
# Usage: scripts/dist-build.sh WORK TREE
# Builds for glibc 2.17 in WORK, and makes TREE an installation that runs from anywhere.
set -eu
cd "$(dirname "$0")/.."
work=$1 tree=$2
portable=${TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/joulemark-dev}/portable
tool=$portable/bin/$(uname -m)-conda-linux-gnu
multiarch=$(cc -print-multiarch)

# conda-forge has Jansson and SQLite only as shared libraries, and the command must need nothing but libc. Debian's
# static ones serve, once the calls that glibc has since renamed have their old names; on 64 bits they are the same.
# The other headers are of libraries that are loaded at run time.
borrow_from_debian() {
    mkdir -p "$work/debian/lib" "$work/debian/include"
    for name in jansson sqlite3; do
        "$tool-objcopy" --preserve-dates --redefine-sym fcntl64=fcntl --redefine-sym __isoc23_strtoll=strtoll \
            "/usr/lib/$multiarch/lib$name.a" "$work/debian/lib/lib$name.a"
    done
    for header in jansson.h jansson_config.h sqlite3.h fontconfig freetype2; do
        ln -sfn "/usr/include/$header" "$work/debian/include/$header"
    done
}

compile() {
    # A cache from another checkout or toolchain would be refused, or worse, believed.
    stamp="$PWD $portable $(ls "$portable/conda-meta")"
    [ "$(cat "$work/stamp" 2>/dev/null)" = "$stamp" ] || rm -rf "$work/cmake"
    echo "$stamp" >"$work/stamp"
    unset MAKEFLAGS MFLAGS MAKELEVEL CFLAGS CPPFLAGS LDFLAGS
    cmake -S . -B "$work/cmake" -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF -DCMAKE_INSTALL_MESSAGE=NEVER \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="-O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong" \
        -DCMAKE_C_COMPILER="$tool-gcc" -DCMAKE_C_FLAGS="-ffile-prefix-map=$PWD=. -isystem $work/debian/include" \
        -DCMAKE_EXE_LINKER_FLAGS="-pie -Wl,--as-needed,-z,relro,-z,now" -DCMAKE_INSTALL_LIBDIR=lib \
        -DCMAKE_FIND_ROOT_PATH="$work/debian;$portable" -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY \
        -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER >/dev/null
    cmake --build "$work/cmake" --parallel "${JOBS:-2}"
    rm -rf "$tree"
    cmake --install "$work/cmake" --prefix "$tree" --strip
}

# bundle PROGRAM: copies the libraries that it needs from conda-forge, and theirs, each with its licence.
bundle() {
    for name in $("$portable/bin/patchelf" --print-needed "$1"); do
        copy=$tree/libexec/joulemark/lib/$name
        [ -e "$portable/lib/$name" ] || continue
        [ ! -e "$copy" ] || continue
        record=$(grep -lF "\"lib/$name\"" "$portable"/conda-meta/*.json)
        package=$(basename "$record" .json)
        [ -d "$licences/${package%-*}" ] || cp -R "${record%.json}.licences" "$licences/${package%-*}"
        install -m 644 "$portable/lib/$name" "$copy"
        "$tool-strip" "$copy"
        (bundle "$copy")
    done
}

borrow_from_debian
compile

licences=$tree/share/doc/joulemark/licences
mkdir -p "$licences" "$tree/libexec/joulemark/lib" "$tree/lib/python/joulemark"
for package in libjansson-dev libsqlite3-dev fonts-dejavu-core; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$licences/${package%-*}/copyright"
done
for helper in "$tree/libexec/joulemark/joulemark-agent" "$tree/libexec/joulemark/joulemark-server"; do
    bundle "$helper"
    # shellcheck disable=SC2016 # the loader expands it
    "$portable/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/lib' "$helper"
done
if [ ! -f "$work/cmake/libpaper.a" ]; then
    echo "dist: reports were left out of the build; the warning above names what is missing" >&2
    exit 1
fi
# The compiler adds a path to its own folder.
"$portable/bin/patchelf" --remove-rpath "$tree/bin/joulemark" "$tree/lib/libjoulemark.so.0"

cp python/joulemark/*.py python/joulemark/py.typed "$tree/lib/python/joulemark"
ln -s ../../libjoulemark.so.0 "$tree/lib/python/joulemark/libjoulemark.so"
chmod -R u=rwX,go=rX "$tree"
