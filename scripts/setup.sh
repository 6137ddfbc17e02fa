#!/bin/sh
# Usage: scripts/setup.sh build|test|services|ports|bench|lint|fuzz...
# Installs the Debian or Ubuntu packages that those jobs need and this machine lacks. Where it cannot, it
# names them and lets the job try: they may be somewhere that only CMake looks.
set -eu

python=${PYTHON:-/usr/bin/python3}
missing=

has_program() { command -v "$1"; }
has_header() { echo "#include <$1>" | "${CC:-cc}" -E -; }
has_module() { "$python" -c "import $1"; }
has_fuzzer() { ls "$(clang --print-runtime-dir)"/libclang_rt.fuzzer*; }

# need PACKAGES CHECK...
need() {
    packages=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $packages"
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif [ -t 0 ]; then
        sudo "$@"
    else
        sudo -n "$@"
    fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@" >/dev/null
}

for job in "$@"; do
    case $job in
    build)
        need "gcc libc6-dev" has_header stdio.h
        need make has_program make
        need cmake has_program cmake
        need libjansson-dev has_header jansson.h
        need libevent-dev has_header event2/http.h
        need libsqlite3-dev has_header sqlite3.h
        need libsodium-dev has_header sodium.h
        need libhpdf-dev has_header hpdf.h
        need libfribidi-dev has_header fribidi/fribidi.h
        need libfontconfig-dev has_header fontconfig/fontconfig.h
        need fonts-dejavu-core test -e /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf
        need libcurl4-openssl-dev has_header curl/curl.h
        ;;
    test)
        need libcmocka-dev has_header cmocka.h
        need g++ has_program "${CXX:-c++}"
        need pkg-config has_program pkg-config
        need python3-pytest has_module pytest
        need python3-scipy has_module scipy
        need python3-pytest-xdist has_module xdist
        need python3-venv has_module ensurepip
        need tzdata test -e /usr/share/zoneinfo/Asia/Tokyo
        need curl has_program curl
        need qpdf has_program qpdf
        need poppler-utils has_program pdftotext
        need fonts-droid-fallback test -e /usr/share/fonts/truetype/droid/DroidSansFallbackFull.ttf
        need bash-completion test -e /usr/share/bash-completion/bash_completion
        need zsh has_program zsh
        need fish has_program fish
        need mandoc has_program mandoc
        ;;
    services)
        need "slurmctld slurmd slurm-client munge" has_program srun
        need iproute2 test -x /bin/ip
        need openmpi-bin has_program mpirun.openmpi
        need prometheus has_program promtool
        need openssl has_program openssl
        need chromium has_program chromium
        need npm has_program npm
        ;;
    ports)
        need "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" test -e /usr/aarch64-linux-gnu/include/stdio.h
        need qemu-user has_program qemu-aarch64
        need gcc-mingw-w64-x86-64-win32 has_program x86_64-w64-mingw32-gcc
        need "wine wine64" has_program wine
        need dpkg-dev has_program dpkg-source
        ;;
    bench)
        need time has_program /usr/bin/time
        ;;
    lint)
        need git has_program git
        need clang-format has_program clang-format
        need clang-tidy has_program clang-tidy
        need mypy has_program mypy
        need shellcheck has_program shellcheck
        need npm has_program npm
        ;;
    fuzz)
        need "clang libclang-rt-dev" has_fuzzer
        ;;
    *)
        echo "setup: unknown job '$job'; use build, test, services, ports, bench, lint or fuzz" >&2
        exit 2
        ;;
    esac
done

[ -n "$missing" ] || exit 0
if has_program apt-get >/dev/null; then
    echo "Installing$missing" >&2
    # One broken source fails the update, and the rest may still serve.
    apt_get update || true
    # shellcheck disable=SC2086 # a list of words
    apt_get install -y --no-install-recommends $missing && exit 0
fi
echo "setup: could not install these packages (Debian's names); please do:$missing" >&2
