"""A /proc of plain files, for JOULEMARK_PROCFS. docs/simulator.md has an example."""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

TICKS = os.sysconf("SC_CLK_TCK")


def slurm_job(number: int) -> str:
    """The cgroup of a task, under cgroup v2."""
    return f"0::/system.slice/slurmstepd.scope/job_{number}/step_0/user/task_0\n"


@dataclass
class Process:
    pid: int
    name: bytes
    session: int
    started: int
    cpu_s: float = 0
    cores: float = 0  # what it uses while the tree is running


class ProcTree:
    """Every file changes in one step, as the kernel's do. The tree goes with the object."""

    def __init__(self) -> None:
        # In memory if possible: a disk takes milliseconds to replace a file.
        in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        self.root = Path(tempfile.mkdtemp(prefix="jm-proc-", dir=in_memory))
        weakref.finalize(self, shutil.rmtree, self.root)
        self.env = {"JOULEMARK_PROCFS": str(self.root)}
        self.processes: dict[int, Process] = {}
        self._busy_s = 1000.0
        self._starts = itertools.count(100)
        self._lock = threading.RLock()
        self.advance(0)

    def write(self, name: str, content: str | bytes) -> None:
        """Replace a file, such as "7/cgroup"."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock:
            draft = self.root / "draft"
            draft.write_bytes(os.fsencode(content))
            draft.replace(path)

    def _stat(self, process: Process) -> bytes:
        ticks = round(process.cpu_s * TICKS)
        fields = f"S 1 {process.session} {process.session} 0 -1 4194304 0 0 0 0 {ticks} 0 0 0 20 0 64 0"
        return b"%d (%s) %s %d%s\n" % (
            process.pid,
            process.name,
            fields.encode(),
            process.started,
            b" 0" * 30,
        )

    def spawn(
        self,
        pid: int,
        name: str | bytes = "python",
        cgroup: str = "0::/\n",
        *,
        session: int | None = None,
        cores: float = 0,
        environment: Mapping[str, str] | None = None,
    ) -> Process:
        """Add a process, by default in a session of its own."""
        process = Process(pid, os.fsencode(name), session or pid, next(self._starts), cores=cores)
        with self._lock:
            folder = self.root / "new"
            folder.mkdir()
            (folder / "stat").write_bytes(self._stat(process))
            (folder / "cgroup").write_text(cgroup)
            if environment:
                (folder / "environ").write_text(
                    "".join(f"{key}={text}\0" for key, text in environment.items())
                )
            folder.rename(self.root / str(pid))
            self.processes[pid] = process
        return process

    def exit(self, pid: int) -> None:
        with self._lock:
            del self.processes[pid]
            shutil.rmtree((self.root / str(pid)).rename(self.root / "old"))

    def advance(self, seconds: float) -> None:
        """Let each process use its cores for this long."""
        with self._lock:
            for process in self.processes.values():
                if process.cores:
                    process.cpu_s += process.cores * seconds
                    self._busy_s += process.cores * seconds
                    self.write(f"{process.pid}/stat", self._stat(process))
            self.write("stat", f"cpu  {round(self._busy_s * TICKS)} 0 0 9000000 0 0 0 0 0 0\n")

    @contextlib.contextmanager
    def running(self, step_s: float = 0.02) -> Iterator[ProcTree]:
        """Advance in real time throughout a `with` block."""
        stop = threading.Event()

        def keep_time() -> None:
            then = time.monotonic()
            while not stop.wait(step_s):
                now = time.monotonic()
                self.advance(now - then)
                then = now

        thread = threading.Thread(target=keep_time)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()
