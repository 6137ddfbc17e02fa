"""Drives the built command the way a user does."""

import contextlib
import fcntl
import json
import os
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from simulator import BUILD_DIR

ROOT = Path(__file__).resolve().parent.parent
JOULEMARK = str(BUILD_DIR / "joulemark")
H100 = "GPU 0 NVIDIA H100 80GB HBM3"

IS_SANITIZED = Path(JOULEMARK).exists() and b"san.so" in Path(JOULEMARK).read_bytes()
loads_the_library = pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")

# Only a test that fails waits this long.
PATIENCE_S = 60

NUMBER = r"\d+(?:\.\d+)?"
SUMMARY = re.compile(
    rf"joulemark_energy gpus:(?P<gpus>.+) total:(?P<total>{NUMBER})J \((?P<wh>{NUMBER})Wh\)"
    rf" duration:(?P<duration>{NUMBER})s avg_power:(?P<avg>{NUMBER})W peak_power:(?P<peak>{NUMBER})W"
    rf" samples:(?P<samples>\d+) err:(?P<err>{NUMBER})J source:(?P<source>\w+)(?P<extras>(?: \w+:\S+)*)"
)


def summary_of(stderr):
    """The fields of the summary, which must be the last line."""
    match = SUMMARY.fullmatch(stderr.splitlines()[-1] if stderr else "")
    assert match, stderr
    return {**match.groupdict(), **dict(word.split(":") for word in match["extras"].split())}


def joulemark(machine, *words, **options):
    return machine.run([JOULEMARK, *words], **options)


def json_of(machine, subcommand, *words, **options):
    """What a subcommand that succeeds prints under --json, with its stderr added as "stderr"."""
    done = joulemark(machine, subcommand, "--json", *words, **options)
    assert done.returncode == 0, done.stderr
    return {**json.loads(done.stdout.splitlines()[-1]), "stderr": done.stderr}


def measure(machine, *words, **options):
    return json_of(machine, "run", *words, **options)


def python(code, *arguments):
    return [sys.executable, "-ISc", code, *map(str, arguments)]


def assert_true_to(result, truth_j, within):
    """A busy machine delays readings, and the bar then widens: it counts, but it must still say something."""
    detail = f"truth {truth_j:.2f} J, result {result}"
    assert abs(result["energy_j"] - truth_j) <= max(within * truth_j, 2 * result["energy_err_j"]), detail
    assert result["energy_err_j"] <= max(0.25, 3 * within) * truth_j, detail


def assert_refused(done, status, *named):
    """One line on stderr that names each of these, and nothing else."""
    assert done.returncode == status, done.stderr
    assert done.stdout == ""
    assert re.fullmatch(r"joulemark: .+\n", done.stderr), done.stderr
    for word in named:
        assert word in done.stderr


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return outcome


def state_of(pid):
    """The kernel's letter for it: T when stopped, Z when dead but not reaped; "" when gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return ""


class Reader:
    """Gathers what comes from a descriptor, and waits for patterns in it."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.data = b""
        self.matched = 0

    @property
    def text(self):
        return self.data.decode(errors="replace")

    def _more(self):
        assert select.select([self.descriptor], [], [], PATIENCE_S)[0], f"nothing came after: {self.text}"
        try:
            chunk = os.read(self.descriptor, 65536)
        except OSError:  # how a terminal ends
            chunk = b""
        self.data += chunk
        return bool(chunk)

    def expect(self, pattern):
        """The next match after the previous one."""
        deadline = time.monotonic() + PATIENCE_S
        while not (match := re.compile(pattern).search(self.text, self.matched)):
            assert self._more() and time.monotonic() < deadline, f"no {pattern!r} in: {self.text}"
        self.matched = match.end()
        return match

    def drain(self):
        while self._more():
            pass
        return self.text


@contextlib.contextmanager
def started(machine, command, **options):
    """A process in a group of its own, with Readers as `out` and `err`. The group ends with the block."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    options = {**pipes, "env": machine.env, "preexec_fn": os.setpgrp, "bufsize": 0, **options}
    with subprocess.Popen([str(word) for word in command], **options) as process:
        process.out = process.stdout and Reader(process.stdout.fileno())
        process.err = process.stderr and Reader(process.stderr.fileno())
        try:
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


class Terminal(Reader):
    def type(self, text):
        os.write(self.descriptor, text.encode())

    def resize(self, rows, columns):
        fcntl.ioctl(self.descriptor, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def hang_up(self):
        os.close(self.descriptor)
        self.descriptor = None


@contextlib.contextmanager
def on_terminal(machine, command, rows=24, columns=120, env=None):
    """A process that leads a session on a real pseudo-terminal, which is its `terminal`."""
    master, slave = os.openpty()
    terminal = Terminal(master)
    terminal.resize(rows, columns)

    def take_terminal():
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    env = {**machine.env, "TERM": "xterm", **(env or {})}
    with started(machine, command, env=env, preexec_fn=take_terminal, **streams) as process:
        os.close(slave)
        process.terminal = terminal
        try:
            yield process
        finally:
            if terminal.descriptor is not None:
                terminal.hang_up()
