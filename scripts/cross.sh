#!/bin/sh
# Usage: scripts/cross.sh [arm|macos|windows]...
# Builds for other systems into $BUILD_DIR-SYSTEM, with warnings as errors. tests/ports/ runs the results.
set -eu
cd "$(dirname "$0")/.."
tools=${TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/joulemark-dev}
[ $# -gt 0 ] || set -- arm macos windows
unset MAKEFLAGS MFLAGS MAKELEVEL CC CFLAGS LDFLAGS

# CMake wants each tool as one word.
zig_tool() {
    printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$tools/zig/bin/zig" "$2" >"$build/$1"
    chmod +x "$build/$1"
}

# choose NAME PROCESSOR COMPILER ARCHIVER
choose() {
    cc=$3 ar=$4
    # None of this machine's own libraries may be found.
    cat >"$build/toolchain.new" <<END
set(CMAKE_SYSTEM_NAME $1)
set(CMAKE_SYSTEM_PROCESSOR $2)
set(CMAKE_C_COMPILER "$cc")
set(CMAKE_AR "$(command -v "$ar")" CACHE FILEPATH "")
set(CMAKE_RANLIB "$(command -v "${ar%ar}ranlib")" CACHE FILEPATH "")
set(CMAKE_INSTALL_NAME_TOOL true)
set(CMAKE_FIND_ROOT_PATH "$jansson")
set(CMAKE_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
END
    cmp -s "$build/toolchain.new" "$build/toolchain.cmake" || mv "$build/toolchain.new" "$build/toolchain.cmake"
}

# By hand: its own build spends minutes on questions that all three systems answer with yes.
build_jansson() (
    [ ! -f "$jansson/lib/libjansson.a" ] || exit 0
    source=$tools/jansson-source/src
    mkdir -p "$jansson/include" "$jansson/lib"
    cd "$jansson/lib"
    cp "$source/jansson.h" ../include
    sed -e 's/@json_inline@/inline/' -e 's/@json_have_[a-z_]*@/1/' "$source/jansson_config.h.in" >../include/jansson_config.h
    printf '#define HAVE_%s 1\n' STDINT_H UNISTD_H ATOMIC_BUILTINS >jansson_private_config.h
    "$cc" -c -O2 -fPIC -w -I. -I../include -DHAVE_CONFIG_H "$source"/*.c
    "$ar" rcs libjansson.a ./*.o
)

for system in "$@"; do
    case $system in
    arm | macos | windows) ;;
    *)
        echo "cross: unknown system '$system'; use arm, macos or windows" >&2
        exit 2
        ;;
    esac
    scripts/cross-setup.sh "$system"
    mkdir -p "${BUILD_DIR:-build}-$system"
    build=$(cd "${BUILD_DIR:-build}-$system" && pwd)
    jansson=$build/jansson
    case $system in
    arm)
        choose Linux aarch64 aarch64-linux-gnu-gcc aarch64-linux-gnu-ar
        targets="joulemark joulemark_shared jm_sim"
        ;;
    macos)
        zig_tool cc "cc -target aarch64-macos.12.0"
        zig_tool ar ar
        zig_tool ranlib ranlib
        choose Darwin arm64 "$build/cc" "$build/ar"
        targets=all
        ;;
    windows)
        choose Windows AMD64 x86_64-w64-mingw32-gcc x86_64-w64-mingw32-ar
        targets=all
        ;;
    esac
    build_jansson
    # The agent and the server are left out for want of their libraries, which is no news.
    cmake -S . -B "$build" -DCMAKE_TOOLCHAIN_FILE="$build/toolchain.cmake" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_C_FLAGS_RELEASE=-O2 -DJM_WERROR=ON -DJM_TESTS=ON -DJM_TRACKING=OFF -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_TARGET_MESSAGES=OFF --no-warn-unused-cli --log-level=ERROR >/dev/null
    # shellcheck disable=SC2086 # a list of words
    cmake --build "$build" --parallel "${JOBS:-2}" --target $targets
    echo "Built $build"
done
