#!/bin/sh
# Usage: scripts/cross-setup.sh arm|macos|windows...
# Puts what those cross-builds need into $TOOLS_DIR: Jansson's source from Debian, and zig from conda-forge.
set -eu
tools=${TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/joulemark-dev}

# apt gets a private copy of the machine's sources, as deb-src, so the machine's own set-up stays as it is.
fetch_jansson() {
    [ ! -f "$tools/jansson-source/CMakeLists.txt" ] || return 0
    echo "Fetching Jansson's source" >&2
    mkdir -p "$tools"
    work=$(mktemp -d "$tools/apt.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    mkdir -p "$work/sources" "$work/lists/partial" "$work/cache"
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
        if grep -qsE 'debian|ubuntu' "$file"; then
            sed -e 's/^deb /deb-src /' -e 's/^Types:.*/Types: deb-src/' "$file" >"$work/sources/${file##*/}"
        fi
    done
    set -- -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/sources" \
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache"
    # One broken source fails the update, and the rest may still serve.
    apt-get "$@" update || true
    (cd "$work" && apt-get "$@" source jansson >/dev/null)
    mv "$work"/jansson-*/ "$tools/jansson-source"
}

fetch_zig() {
    [ ! -x "$tools/zig/bin/zig" ] || return 0
    echo "Installing zig" >&2
    micromamba create --yes --quiet --prefix "$tools/zig" --channel conda-forge zig=0.15
}

fetch_jansson
case " $* " in
*" macos "*) fetch_zig ;;
esac
