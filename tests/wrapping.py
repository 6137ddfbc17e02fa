"""What the tests and the benchmark of wrap share."""

from __future__ import annotations

import fcntl
import json
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simulator import BUILD_DIR, Machine

JOULEMARK = str(BUILD_DIR / "joulemark")
LOGS = Path(__file__).resolve().parents[2] / "shared/data/logs"
FIELDS = re.compile(rb" energy:([\d.]+)J/step avg_power:([\d.]+)W peak_power:([\d.]+)W")
OURS = re.compile(rb"^joulemark[:_].*\n", re.MULTILINE)
PATIENCE_S = 120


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


class Terminal:
    """A command with a pseudo-terminal as its controlling terminal."""

    def __init__(self, command: Sequence[object], env: dict[str, str], columns: int = 100) -> None:
        self.master, slave = os.openpty()
        self.resize(columns)
        self.seen = b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)], stdin=slave, stdout=slave, stderr=slave, env=env
        )
        os.close(slave)

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.master)
        self.process.wait(PATIENCE_S)

    def resize(self, columns: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", 30, columns, 0, 0))

    def press(self, keys: bytes) -> None:
        os.write(self.master, keys)

    def expect(self, text: bytes) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while text not in self.seen:
            assert select.select([self.master], [], [], max(deadline - time.monotonic(), 0))[0], self.seen
            try:
                self.seen += os.read(self.master, 65536)
            except OSError:
                raise AssertionError(self.seen) from None

    def finish(self) -> int:
        self.expect(b"source:")
        return self.process.wait(PATIENCE_S)
