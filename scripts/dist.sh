#!/bin/sh
# Makes the release in $DIST_DIR: a portable archive, a Debian package and a wheel, all from one build.
set -eu
cd "$(dirname "$0")/.."
if ! command -v dpkg-deb >/dev/null; then
    echo "dist: releases are made on Debian or Ubuntu; here, use make install or pip install ." >&2
    exit 1
fi
mkdir -p "${DIST_DIR:-dist}" build-dist
out=$(cd "${DIST_DIR:-dist}" && pwd)
work=$PWD/build-dist
version=$(sed -n 's/^#define JOULEMARK_VERSION "\(.*\)"$/\1/p' include/joulemark.h)
machine=$(uname -m)
name=joulemark-$version-linux-$machine
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

scripts/dist-setup.sh
scripts/dist-build.sh "$work" "$work/$name"

rm -f "$out"/joulemark-*-linux-*.tar.gz "$out"/joulemark_*.deb "$out"/joulemark-*.whl
tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
    --file "$out/$name.tar.gz" --directory "$work" "$name"
scripts/dist-deb.sh "$work/$name" "$version" "$out"
"${PYTHON:-python3}" -B python/backend/joulemark_backend.py "$work/$name" "$out" \
    "manylinux_2_17_$machine.manylinux2014_$machine"

cd "$out"
sha256sum -- "$name.tar.gz" joulemark_*.deb joulemark-*.whl >SHA256SUMS
sed "s|.*  |Made ${DIST_DIR:-dist}/|" SHA256SUMS
