#!/bin/sh
# Installs conda-forge's compiler for glibc 2.17, and the libraries that go with it, into $TOOLS_DIR/portable.
set -eu
prefix=${TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/joulemark-dev}/portable

case $(uname -m) in
x86_64) platform=linux-64 ;;
aarch64) platform=linux-aarch64 ;;
*)
    echo "dist: releases are made on x86_64 or aarch64; here, use make install" >&2
    exit 1
    ;;
esac
set -- "gcc_$platform" "sysroot_$platform=2.17" patchelf libevent=2.1 libsodium=1.0 libharu=2.4 fribidi=1.0

[ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ] || exit 0
if ! command -v micromamba >/dev/null; then
    echo "dist: micromamba is missing; install it and put it on PATH" >&2
    exit 1
fi
echo "Installing $*" >&2
rm -rf "$prefix"
CONDA_OVERRIDE_GLIBC=2.17 micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"

# The licences are only in the package cache, which may be emptied.
for record in "$prefix"/conda-meta/*.json; do
    package=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' "$record")
    if [ -d "$package/info/licenses" ]; then
        cp -R "$package/info/licenses" "${record%.json}.licences"
    fi
done
echo "$*" >"$prefix/.installed"
