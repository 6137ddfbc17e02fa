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

describe_toolchain() {
    case $system in
    arm)
        echo 'set(CMAKE_SYSTEM_NAME Linux)
            set(CMAKE_SYSTEM_PROCESSOR aarch64)
            set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)'
        ;;
    macos)
        zig_tool cc "cc -target aarch64-macos.12.0"
        zig_tool ar ar
        zig_tool ranlib ranlib
        echo "set(CMAKE_SYSTEM_NAME Darwin)
            set(CMAKE_SYSTEM_PROCESSOR arm64)
            set(CMAKE_C_COMPILER \"$build/cc\")
            set(CMAKE_AR \"$build/ar\" CACHE FILEPATH \"\")
            set(CMAKE_RANLIB \"$build/ranlib\" CACHE FILEPATH \"\")
            set(CMAKE_INSTALL_NAME_TOOL true)"
        ;;
    windows)
        echo 'set(CMAKE_SYSTEM_NAME Windows)
            set(CMAKE_SYSTEM_PROCESSOR AMD64)
            set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
            set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)'
        ;;
    esac
    # None of this machine's own libraries may be found.
    echo "set(CMAKE_FIND_ROOT_PATH \"$jansson\")
        set(CMAKE_SYSTEM_PREFIX_PATH /)
        set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
        set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
        set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)"
}

# configure SOURCE FOLDER CMAKE_FLAG...
configure() {
    source=$1 folder=$2
    shift 2
    cmake -S "$source" -B "$folder" -DCMAKE_TOOLCHAIN_FILE="$build/toolchain.cmake" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_C_FLAGS_RELEASE=-O2 -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF --no-warn-unused-cli "$@" >/dev/null
}

build_jansson() {
    [ ! -f "$jansson/lib/libjansson.a" ] || return 0
    log=$build/jansson.log
    if ! {
        configure "$tools/jansson-source" "$build/jansson" -DCMAKE_INSTALL_PREFIX="$jansson" \
            -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON &&
            cmake --build "$build/jansson" --parallel "${JOBS:-2}" --target install
    } >"$log" 2>&1; then
        cat "$log" >&2
        exit 1
    fi
}

for system in "$@"; do
    case $system in
    arm) flags="-DJM_TESTS=ON -DJM_TRACKING=OFF" targets="joulemark joulemark_shared jm_sim" ;;
    macos) flags="" targets=all ;;
    windows) flags=-DJM_TESTS=ON targets=all ;;
    *)
        echo "cross: unknown system '$system'; use arm, macos or windows" >&2
        exit 2
        ;;
    esac
    scripts/cross-setup.sh "$system"
    mkdir -p "${BUILD_DIR:-build}-$system"
    build=$(cd "${BUILD_DIR:-build}-$system" && pwd)
    jansson=$tools/jansson-$system
    describe_toolchain >"$build/toolchain.new"
    cmp -s "$build/toolchain.new" "$build/toolchain.cmake" || mv "$build/toolchain.new" "$build/toolchain.cmake"
    build_jansson
    # The agent and the server are left out for want of their libraries, which is no news.
    # shellcheck disable=SC2086 # lists of words
    configure . "$build" -DJM_WERROR=ON --log-level=ERROR $flags &&
        cmake --build "$build" --parallel "${JOBS:-2}" --target $targets || exit
    echo "Built $build"
done
