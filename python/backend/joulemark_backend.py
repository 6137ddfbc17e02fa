"""The build backend (PEP 517): a wheel with the package, its library and the native command, and an sdist.

It uses only the standard library and CMake, so it works with no package index.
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
    *("cmake", "docs", "examples", "include", "python", "scripts", "share", "src"),
)
EARLIEST_ZIP_TIME = 315532800  # 1980


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    _require_build_packages()
    with tempfile.TemporaryDirectory(prefix="joulemark-build-") as scratch:
        build = Path(scratch)
        _compile(build)
        files = {f"joulemark/{path.name}": path.read_bytes() for path in _files(build / "python/joulemark")}
        files[f"{_stem()}.data/scripts/joulemark"] = (build / "joulemark").read_bytes()
    files.update(_dist_info())
    files[f"{_stem()}.dist-info/RECORD"] = _record(files)
    name = f"{_stem()}-{_tag()}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for member, content in files.items():
            entry = zipfile.ZipInfo(member, time.gmtime(_timestamp())[:6])
            entry.external_attr = (stat.S_IFREG | (0o755 if ".data/scripts/" in member else 0o644)) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return name


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    """Lets an installer learn the name and version without compiling."""
    for member, content in _dist_info().items():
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
        missing += ["gcc", "libc6-dev", "libjansson-dev"]
    # Under a prefix, only CMake can tell whether Jansson is there.
    elif not _has_header("jansson.h") and not os.environ.get("CMAKE_PREFIX_PATH"):
        missing.append("libjansson-dev")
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


def _compile(build: Path) -> None:
    generator = "Unix Makefiles" if shutil.which("make") else "Ninja"
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    for arguments in (
        ["-S", str(ROOT), "-B", str(build), "-G", generator, "-DCMAKE_BUILD_TYPE=Release"],
        ["--build", str(build), "--parallel", jobs],
    ):
        if subprocess.run(["cmake", *arguments]).returncode != 0:
            raise SystemExit("joulemark did not build: CMake's output above gives the cause")


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and child.name not in ("__pycache__", "build"):
                yield from _files(child)


def _dist_info() -> dict[str, bytes]:
    wheel = f"Wheel-Version: 1.0\nGenerator: joulemark_backend\nRoot-Is-Purelib: false\nTag: {_tag()}\n"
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


def _tag() -> str:
    """ctypes ties the wheel to a platform, but to no version of Python."""
    return "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())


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
