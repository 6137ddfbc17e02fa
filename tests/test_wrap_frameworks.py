"""wrap around real PyTorch and Hugging Face training, on the CPU, with a simulated card."""

import os
import statistics
import subprocess
from pathlib import Path

import pytest

from harness import JOULEMARK, PATIENCE_S, on_terminal
from simulator import Machine
from wrapping import FIELDS, read_rows

ML_PYTHON = os.environ.get("ML_PYTHON")
TRAININGS = Path(__file__).parent / "trainings"

pytestmark = [
    pytest.mark.skipif(
        not ML_PYTHON, reason="set ML_PYTHON to a Python with torch, transformers and accelerate"
    ),
    pytest.mark.parametrize("place", ["terminal", "file", "two files"]),
]


def train(place, folder, *arguments):
    """Return all the output, and the rows that close a window."""
    command = [JOULEMARK, "wrap", "--steps-out", folder / "rows", ML_PYTHON, *arguments]
    with Machine() as machine:
        env = machine.env | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
        if place == "terminal":
            with on_terminal(machine, command, env=env) as process:
                output = process.terminal.drain().encode()
                status = process.wait(PATIENCE_S)
        else:
            with (folder / "out").open("wb") as out, (folder / "err").open("wb") as err:
                stderr = out if place == "file" else err
                status = subprocess.call(command, env=env, stdout=out, stderr=stderr, timeout=600)
            output = (folder / "out").read_bytes() + (folder / "err").read_bytes()
    assert status == 0, output
    assert b"--pty" not in output
    return output, [row for row in read_rows(folder / "rows") if row["energy_j"] is not None]


def test_torchrun_with_two_ranks(place, tmp_path):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    local = ["--rdzv-endpoint=localhost:0", "--local-addr=127.0.0.1"]
    output, rows = train(place, tmp_path, *launcher, *local, TRAININGS / "two_ranks.py")
    assert [(row["step"], row["steps"]) for row in rows] == [(n, 1) for n in (2, 3, 4, 5, 1, 2, 3, 4, 5)]
    assert [row["other_j"] > 0 for row in rows] == [row["step"] == 1 for row in rows]
    assert statistics.median(row["duration_s"] for row in rows) > 0.14
    assert len(FIELDS.findall(output)) == 9


def test_hugging_face_trainer(place, tmp_path):
    output, rows = train(place, tmp_path, TRAININGS / "trainer.py", tmp_path / "model")
    assert [(row["step"], row["steps"]) for row in rows] == [(n, 1) for n in range(1, 13)]
    assert [row["step"] for row in rows if row["other_j"] > 0] == [5, 9]
    assert FIELDS.search(output)
