"""What all end-to-end tests share. BUILD_DIR names the build under test (default: build)."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD_DIR = (ROOT / (os.environ.get("BUILD_DIR") or "build")).resolve()
os.environ["BUILD_DIR"] = str(BUILD_DIR)

# The caller's settings must not change what a test sees.
FOREIGN_PREFIXES = ("JOULEMARK_", "SLURM", "OMPI_", "PMI_", "PMIX_", "CUDA_")
FOREIGN_NAMES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "NO_COLOR", "COLUMNS")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(FOREIGN_PREFIXES) or name in FOREIGN_NAMES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("JOULEMARK_HOME", str(tmp_path_factory.mktemp("home")))
