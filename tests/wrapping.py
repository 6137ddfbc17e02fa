"""What the tests and the benchmark of wrap share."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import JOULEMARK, ROOT
from simulator import Machine

LOGS = ROOT.parent / "shared/data/logs"
FIELDS = re.compile(rb" energy:([\d.]+)J/step avg_power:([\d.]+)W peak_power:([\d.]+)W")
OURS = re.compile(rb"^joulemark[:_].*\n", re.MULTILINE)


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


@dataclass
class Wrapped:
    stdout: bytes
    stderr: bytes
    status: int
    rows: list[dict[str, Any]]

    def column(self, name: str) -> list[Any]:
        return [row[name] for row in self.rows]


def wrap(machine: Machine, command: Sequence[object], *flags: object, **options: Any) -> Wrapped:
    path = machine.folder / "steps.jsonl"
    done: Any = machine.run(
        [JOULEMARK, "wrap", "--steps-out", path, *flags, "--", *command], text=False, **options
    )
    return Wrapped(done.stdout, done.stderr, done.returncode, read_rows(path))


def python(source: str) -> list[str]:
    return [sys.executable, "-c", "import os, signal, sys, time\n" + source]


def paced(*pieces: bytes, descriptor: int = 1) -> list[str]:
    """Return a command that writes each piece on its own, after a pause."""
    return python(f"for piece in {pieces!r}: time.sleep(0.12); os.write({descriptor}, piece)")


def score_log(machine: Machine, log: Path) -> tuple[int, int, int]:
    """Return how many rows are right, wrong and missing."""
    labels = {tuple(map(int, line.split())) for line in log.with_suffix(".steps").read_text().splitlines()}
    rows = [(row["line"], row["step"]) for row in wrap(machine, ["cat", log]).rows]
    right = len(labels.intersection(rows))
    return right, len(rows) - right, len(labels) - right
