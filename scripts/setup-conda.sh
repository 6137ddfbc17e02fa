#!/bin/sh
# Installs the tools that Debian lacks from conda-forge, into $TOOLS_DIR, where the Makefile finds them.
# They are optional for `make test`: without them, the tests that need them skip.
set -eu
tools=${TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/joulemark-dev}

# environment NAME MICROMAMBA_ARGUMENT...
environment() {
    prefix=$tools/$1
    shift
    [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "setup-conda: micromamba is missing; install it and put it on PATH" >&2
        exit 1
    fi
    echo "Installing $*" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
    echo "$*" >"$prefix/.installed"
}

environment lint ruff=0.16
environment kubernetes kubernetes-server kubernetes-client etcd
environment nvml --no-deps cuda-nvml-dev
# Left to itself, the solver picks an httpx that transformers cannot import.
environment ml pytorch-cpu transformers lightning mlflow-skinny accelerate pytest "httpx>=0.28"
"$(dirname "$0")/dist-setup.sh"
