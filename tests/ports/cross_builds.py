"""Finds what scripts/cross.sh has built."""

import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT
from simulator import BUILD_DIR


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is missing; scripts/setup.sh ports installs it")


def cross_build(system):
    folder = Path(f"{BUILD_DIR}-{system}")
    if not (folder / "CMakeCache.txt").exists():
        pytest.skip(f"there is no build for {system}; scripts/cross.sh makes it")
    return folder


def exported_names():
    return set(re.findall(r"\bjm_\w+", (ROOT / "src/joulemark.map").read_text()))
