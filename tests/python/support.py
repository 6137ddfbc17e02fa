import json
import os
import sys
import textwrap
import time
from pathlib import Path

import pytest

from simulator import BUILD_DIR

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).parent / "programs"
PACKAGE_DIR = BUILD_DIR / "python"
ML_PYTHON = os.environ.get("ML_PYTHON")
ML_VARIABLES = {
    "HF_HUB_OFFLINE": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "OMP_NUM_THREADS": "1",
    "GLOO_SOCKET_IFNAME": "lo",
}
needs_ml = pytest.mark.skipif(
    not ML_PYTHON, reason="set ML_PYTHON to an interpreter with torch, transformers, lightning and mlflow"
)


def run_program(machine, source, python=sys.executable, **options):
    """Runs a program that must succeed with nothing on stderr, and returns what it printed."""
    done = machine.run([python, "-X", "dev", "-c", textwrap.dedent(source)], **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def read_json(path):
    return json.loads(Path(path).read_text())


def wait_until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
