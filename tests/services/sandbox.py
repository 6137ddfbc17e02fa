"""Namespaces for real servers. Nothing in them reaches the machine's network, or outlives the block."""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import PATIENCE_S, Reader

TOOLS_DIR = Path(os.environ.get("TOOLS_DIR") or Path.home() / ".cache/joulemark-dev")
SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin", str(TOOLS_DIR / "kubernetes/bin")])
UNSHARE = ["unshare", "--net", "--mount", "--uts", "--cgroup", "--pid", "--kill-child", "--mount-proc"]
# The shell reaps orphans until its input ends.
SET_UP = "hostname localhost; ip link set lo up; echo ready; cat"


def require(*programs):
    missing = [program for program in programs if not shutil.which(program, path=SEARCH_PATH)]
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}")


def eventually(condition):
    """As wait_until, for conditions that cost a process each."""
    deadline = time.monotonic() + 2 * PATIENCE_S
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.2)
    return outcome


class Sandbox:
    def __init__(self, holder, folder, stack):
        self.folder = folder
        self.env = {"PATH": SEARCH_PATH, "HOME": str(folder)}
        self._stack = stack
        spaces = [f"--{name}=/proc/{holder.pid}/ns/{name}" for name in ("net", "uts", "cgroup")]
        self._enter = [
            "nsenter",
            *spaces,
            f"--mount=/proc/{holder.pid}/ns/mnt",
            f"--pid=/proc/{holder.pid}/ns/pid_for_children",
            *("env", "-C", str(folder)),
        ]

    def run(self, *command, env=None, check=True, **options):
        done = subprocess.run(
            [*self._enter, *map(str, command)],
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE_S,
            check=False,
            **({"input": ""} | options),
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def start(self, name, *command, env=None):
        """A server, whose output goes to NAME.log."""
        with (self.folder / f"{name}.log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            server = subprocess.Popen(
                [*self._enter, *map(str, command)], env=self.env | (env or {}), **streams
            )
        return self._stack.enter_context(server)


@contextlib.contextmanager
def sandbox(folder, preexec_fn=None):
    require("unshare", "nsenter", "ip")
    if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("this user may not make namespaces; run as root")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [*UNSHARE, "sh", "-ec", SET_UP]
    with (
        contextlib.ExitStack() as servers,
        subprocess.Popen(command, env={"PATH": SEARCH_PATH}, preexec_fn=preexec_fn, **pipes) as holder,
    ):
        Reader(holder.stdout.fileno()).expect("ready")
        yield Sandbox(holder, folder, servers)
