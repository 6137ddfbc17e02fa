"""The build for macOS cannot run here, so its files are read. tests/test_powermetrics.py tests its meter."""

import re
import struct

import pytest
from cross_builds import cross_build, exported_names

MACH_O_64, ARM64 = 0xFEEDFACF, 0x0100000C
PROGRAM, LIBRARY = 2, 6


@pytest.mark.parametrize(("name", "kind"), [("joulemark", PROGRAM), ("libjoulemark.dylib", LIBRARY)])
def test_it_is_for_apple_silicon_and_needs_only_the_system(name, kind):
    content = (cross_build("macos") / name).read_bytes()
    magic, processor, _, file_kind, _, commands_size = struct.unpack_from("<6I", content)
    assert (magic, processor, file_kind) == (MACH_O_64, ARM64, kind)
    libraries = set(re.findall(rb"[\w/.@]+\.dylib", content[: 32 + commands_size]))
    assert {path for path in libraries if b"libjoulemark" not in path} == {b"/usr/lib/libSystem.B.dylib"}
    assert b"powermetrics" in content


def test_the_library_has_the_whole_api():
    content = (cross_build("macos") / "libjoulemark.dylib").read_bytes()
    assert {name for name in exported_names() if f"\0_{name}\0".encode() not in content} == set()
