#!/bin/sh
# Usage: scripts/dist-deb.sh TREE VERSION OUT
# Packs a portable installation as a Debian package, in the folder OUT.
set -eu
tree=$1 version=$2 out=$3
root=$tree.deb
architecture=$(dpkg --print-architecture)
umask 022

rm -rf "$root"
mkdir -p "$root/DEBIAN" "$root/lib/systemd/system"
cp -a "$tree" "$root/usr"
cd "$root"

# Where Debian looks for each.
mkdir usr/lib/python3
mv usr/lib/python usr/lib/python3/dist-packages
ln -sf ../../../libjoulemark.so.0 usr/lib/python3/dist-packages/joulemark/libjoulemark.so
mv usr/share/zsh/site-functions usr/share/zsh/vendor-completions
mv usr/share/doc/joulemark/LICENSE usr/share/doc/joulemark/copyright
gzip -9n usr/share/man/man1/joulemark.1
sed -e 's|/usr/local/bin/|/usr/bin/|' -e 's|^# Install: .* then |# Start it with: |' \
    usr/share/joulemark/systemd/joulemark-agent.service >lib/systemd/system/joulemark-agent.service
rm -r usr/share/joulemark/systemd
rmdir --ignore-fail-on-non-empty usr/share/joulemark

cat >DEBIAN/control <<END
Package: joulemark
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The joulemark developers} <${DEBEMAIL:-joulemark@localhost}>
Installed-Size: $(du -sk --apparent-size . | cut -f 1)
Depends: libc6 (>= 2.17)
Recommends: libcurl4 | libcurl4t64, ca-certificates, libfontconfig1
Suggests: python3 (>= 3.9), fonts-noto-cjk
Section: utils
Priority: optional
Description: measure how many joules a piece of work used
 Reads the energy meters of GPUs and CPUs for a command, a training step or a
 phase inside a program, and gives every figure an error bar.
 .
 This package holds the command, the C library, the Python package, the node
 agent and the tracking server. The agent's service is not enabled.
END
echo "activate-noawait ldconfig" >DEBIAN/triggers
find lib usr -type f -exec md5sum {} + | LC_ALL=C sort -k 2 >DEBIAN/md5sums

# maintainer_script NAME ACTIONS COMMAND: runs it on those actions, where systemd manages the system being changed.
maintainer_script() {
    cat >"DEBIAN/$1" <<END
#!/bin/sh
set -e
case \$1 in
$2)
    if [ -z "\${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
        $3 || true
    fi
    ;;
esac
END
    chmod 755 "DEBIAN/$1"
}
maintainer_script postinst configure "systemctl daemon-reload && systemctl try-restart joulemark-agent.service"
maintainer_script prerm remove "systemctl disable --now joulemark-agent.service"
maintainer_script postrm "remove | purge" "systemctl daemon-reload"
# What Python compiled would keep the folder from going, and an empty folder can still be imported.
cat >>DEBIAN/prerm <<'END'
rm -rf "${DPKG_ROOT:-}/usr/lib/python3/dist-packages/joulemark/__pycache__"
END

dpkg-deb --root-owner-group -Zgzip --build . "$out/joulemark_${version}_$architecture.deb" >/dev/null
