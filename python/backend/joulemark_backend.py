"""The build backend (PEP 517): a wheel with the package, its library and the native programs, and an sdist.

It uses only the standard library and CMake, so it works with no package index.
As a program, it packs a portable installation: joulemark_backend.py TREE FOLDER PLATFORM
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# What CMake reads, and what a source archive owes its reader.
SOURCES = (
    *("CMakeLists.txt", "LICENSE", "Makefile", "README.md", "pyproject.toml"),
    *("cmake", "deploy", "docs", "examples", "include", "python", "scripts", "share", "src", "web"),
)
EARLIEST_ZIP_TIME = 315532800  # 1980
# ctypes ties the wheel to a platform, but to no version of Python.
PYTHON_TAGS = "py3-none"
LIBRARIES = {
    "jansson.h": "libjansson-dev",
    "sqlite3.h": "libsqlite3-dev",
}
HELPER_TARGETS = ("joulemark-agent", "joulemark-server", "paper")
HELPER_PACKAGES = "libevent-dev libsodium-dev libhpdf-dev libfribidi-dev libfontconfig-dev fonts-dejavu-core"


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    _require_build_packages()
    with tempfile.TemporaryDirectory(prefix="joulemark-build-") as scratch:
        build, tree = Path(scratch, "build"), Path(scratch, "tree")
        _cmake("-S", ROOT, "-B", build, *_configuration())
        if (config_settings or {}).get("helpers") != "optional":
            _require_helpers(build)
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
        _cmake("--build", build, "--parallel", jobs)
        _cmake("--install", build, "--prefix", tree)
        return pack_wheel(tree, build / "python/joulemark", Path(wheel_directory), _own_platform())


def pack_wheel(tree: Path, package: Path, folder: Path, platform: str) -> str:
    """Packs an installation. The helper programs go where the command looks: ../libexec/joulemark."""
    paths = {f"joulemark/{path.name}": path for path in _files(package)}
    paths[f"{_stem()}.data/scripts/joulemark"] = tree / "bin/joulemark"
    for path in (*_files(tree / "libexec"), *_files(tree / "share")):
        # systemd does not look in a Python environment.
        if path.suffix != ".service":
            paths[f"{_stem()}.data/data/{path.relative_to(tree).as_posix()}"] = path
    files = {member: path.read_bytes() for member, path in paths.items()} | _dist_info(platform)
    files[f"{_stem()}.dist-info/RECORD"] = _record(files)
    name = f"{_stem()}-{PYTHON_TAGS}-{platform}.whl"
    with zipfile.ZipFile(folder / name, "w") as wheel:
        for member, content in files.items():
            is_program = member in paths and paths[member].stat().st_mode & stat.S_IXUSR
            entry = zipfile.ZipInfo(member, time.gmtime(_timestamp())[:6])
            entry.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return name


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    """Lets an installer learn the name and version without compiling."""
    for member, content in _dist_info(_own_platform()).items():
        path = Path(metadata_directory, member)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return f"{_stem()}.dist-info"


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{_stem()}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz", format=tarfile.PAX_FORMAT) as archive:

        def add(member: str, content: bytes, executable: bool) -> None:
            entry = tarfile.TarInfo(f"{_stem()}/{member}")
            entry.size, entry.mtime, entry.mode = len(content), _timestamp(), 0o755 if executable else 0o644
            archive.addfile(entry, io.BytesIO(content))

        add("PKG-INFO", _metadata(), executable=False)
        for source in SOURCES:
            for path in _files(ROOT / source):
                add(path.relative_to(ROOT).as_posix(), path.read_bytes(), os.access(path, os.X_OK))
    return name


def _require_build_packages() -> None:
    missing = [] if shutil.which("cmake") else ["cmake"]
    if not shutil.which("make") and not shutil.which("ninja"):
        missing.append("make")
    if not _has_header("stdio.h"):
        missing += ["gcc", "libc6-dev", *LIBRARIES.values(), HELPER_PACKAGES]
    # Under a prefix, only CMake can tell whether a library is there.
    elif not os.environ.get("CMAKE_PREFIX_PATH"):
        lacking = [package for header, package in LIBRARIES.items() if not _has_header(header)]
        missing += [*lacking, HELPER_PACKAGES] if lacking else []
    if missing:
        raise SystemExit(
            f"joulemark needs some packages to build: run `sudo apt-get install {' '.join(missing)}` "
            "(or your system's equivalent), or install a wheel that was built elsewhere"
        )


def _has_header(header: str) -> bool:
    compiler = shlex.split(os.environ.get("CC") or "cc") + shlex.split(os.environ.get("CFLAGS", ""))
    if not shutil.which(compiler[0]):
        return False
    source = f"#include <{header}>\n".encode()
    return subprocess.run([*compiler, "-E", "-"], input=source, capture_output=True).returncode == 0


def _require_helpers(build: Path) -> None:
    """CMake only warns when it leaves one out, and pip hides that."""
    if not all((build / f"CMakeFiles/{target}.dir").is_dir() for target in HELPER_TARGETS):
        raise SystemExit(
            f"joulemark's agent, server and reports need: `sudo apt-get install {HELPER_PACKAGES}` "
            "(or your system's equivalent); to do without them, give pip `--config-settings helpers=optional`"
        )


def _configuration() -> list[str]:
    generator = "Unix Makefiles" if shutil.which("make") else "Ninja"
    return ["-G", generator, f"-DCMAKE_BUILD_TYPE={os.environ.get('CMAKE_BUILD_TYPE') or 'Release'}"]


def _cmake(*arguments: object) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "DESTDIR"}
    if subprocess.run(["cmake", *map(str, arguments)], env=environment).returncode != 0:
        raise SystemExit("joulemark did not build: CMake's output above gives the cause")


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and child.name not in ("__pycache__", "build"):
                yield from _files(child)


def _dist_info(platform: str) -> dict[str, bytes]:
    tags = "".join(f"Tag: {PYTHON_TAGS}-{name}\n" for name in platform.split("."))
    wheel = f"Wheel-Version: 1.0\nGenerator: joulemark_backend\nRoot-Is-Purelib: false\n{tags}"
    files = {"METADATA": _metadata(), "WHEEL": wheel.encode(), "LICENSE": (ROOT / "LICENSE").read_bytes()}
    return {f"{_stem()}.dist-info/{name}": content for name, content in files.items()}


def _metadata() -> bytes:
    fields = {
        "Metadata-Version": "2.2",
        "Name": _project("name"),
        "Version": _version(),
        "Summary": _project("description"),
        "License": _project("license"),
        "Requires-Python": _project("requires-python"),
        "Description-Content-Type": "text/markdown",
    }
    headers = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"{headers}\n".encode() + (ROOT / _project("readme")).read_bytes()


def _record(files: dict[str, bytes]) -> bytes:
    rows = []
    for member, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        rows.append(f"{member},sha256={digest},{len(content)}\n")
    return "".join([*rows, f"{_stem()}.dist-info/RECORD,,\n"]).encode()


def _stem() -> str:
    return f"{_project('name')}-{_version()}"


def _own_platform() -> str:
    return re.sub(r"[-.]", "_", sysconfig.get_platform())


def _timestamp() -> int:
    return max(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()), EARLIEST_ZIP_TIME)


def _version() -> str:
    return _quoted("include/joulemark.h", "#define JOULEMARK_VERSION")


def _project(key: str) -> str:
    """Python has no TOML reader before 3.11."""
    return _quoted("pyproject.toml", f"{key} =")


def _quoted(file: str, start: str) -> str:
    found = re.search(rf'^{re.escape(start)} "(.*)"$', (ROOT / file).read_text("utf-8"), re.MULTILINE)
    if found is None:
        raise SystemExit(f'{file} lacks the line: {start} "..."')
    return found[1]


if __name__ == "__main__":
    pack_wheel(Path(sys.argv[1]), Path(sys.argv[1], "lib/python/joulemark"), Path(sys.argv[2]), sys.argv[3])
