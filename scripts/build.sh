#!/bin/sh
# Usage: scripts/build.sh [CMAKE_FLAG...]
# Configures and builds $BUILD_DIR, showing only warnings and errors.
set -eu
cd "$(dirname "$0")/.."
build=${BUILD_DIR:-build}

# CMake refuses a cache that was made before the checkout moved.
if [ -f "$build/CMakeCache.txt" ]; then
    made_for=$(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "$build/CMakeCache.txt")
    if [ "$(cd "$made_for" 2>/dev/null && pwd -P)" != "$(pwd -P)" ]; then
        rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"
    fi
fi

# The inner make gets its own job count, not the outer one's.
unset MAKEFLAGS MFLAGS MAKELEVEL
if [ $# -gt 0 ] || [ ! -f "$build/CMakeCache.txt" ] || [ ! -f "$build/cmake_install.cmake" ]; then
    cmake -S . -B "$build" -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF --no-warn-unused-cli \
        ${NVML_INCLUDE_DIR:+"-DNVML_INCLUDE_DIR=$NVML_INCLUDE_DIR"} "$@" >/dev/null
fi
cmake --build "$build" --parallel "${JOBS:-2}"
echo "Built $build/joulemark"
