"""A stand-in for Zeus's ZeusMonitor: change the import, and keep the rest of the program."""

from __future__ import annotations

import csv
import dataclasses
import math
import os
import time
import warnings
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from joulemark._arguments import gpu_list
from joulemark._phase import Phase
from joulemark._session import Session
from joulemark._sync import waiter

__all__ = ["Measurement", "ZeusMonitor"]

# A provisional figure with a bar this narrow is not worth stalling the program for.
_GOOD_ENOUGH = 0.02
# Waits may take this long, and then this share of the time. A loop that reads each short window
# would otherwise spend nearly all its time waiting, with the GPU idle inside any window around it.
_WAIT_ALLOWANCE_S = 5.0
_WAIT_SHARE = 0.1
# Unread measurements are filled in after this many more, long before the session would drop their phases.
_MOST_UNREAD = 1024
_PROVISIONAL = (
    "Figures read right after a window are now provisional, as waiting for each would stall the program; "
    "for final ones, read the measurements after the loop."
)


@dataclasses.dataclass
class Measurement:
    """One window: seconds, and joules by CUDA index or by socket. A meter that gave nothing has NaN."""

    time: float
    gpu_energy: dict[int, float]
    # A plain default would be a class attribute, and hide that the field is yet to be filled in.
    cpu_energy: dict[int, float] | None = dataclasses.field(default_factory=lambda: None)
    dram_energy: dict[int, float] | None = dataclasses.field(default_factory=lambda: None)
    soc_energy: None = None

    @property
    def total_energy(self) -> float:
        """The GPUs' joules. As in Zeus, the CPU is left out."""
        return sum(self.gpu_energy.values(), 0.0)

    def __getstate__(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def _fill(self) -> None:
        """Fetches the energies, if `ZeusMonitor.end_window` left that for their first use."""
        fetch = vars(self).get("_fetch")
        if fetch is not None:
            vars(self).update({**fetch(), **vars(self)})
            vars(self).pop("_fetch", None)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.endswith("_energy"):
                self._fill()
            return object.__getattribute__(self, name)


class ZeusMonitor:
    """Measures named windows, with the arguments and results of `zeus.monitor.ZeusMonitor`.

    `end_window` returns at once. The first use of a measurement's energy waits, if need be, until the
    counter has covered the window. `approx_instant_energy` takes the provisional figure instead, and so, with
    a warning, does a loop that has waited too much.

    Attributes:
        gpu_indices, cpu_indices: The CUDA devices and the sockets that are measured.
        session: The `Session` underneath, whose `summary()` has each window's error bar.

    Raises:
        NoMeters: There is nothing to measure.
    """

    def __init__(
        self,
        gpu_indices: Iterable[int] | None = None,
        cpu_indices: Iterable[int] | None = None,
        approx_instant_energy: bool = False,
        log_file: str | os.PathLike[str] | None = None,
        sync_execution_with: Literal["torch", "jax", "cupy"] = "torch",
    ) -> None:
        gpus = None if gpu_indices is None else list(gpu_indices)
        cpus = None if cpu_indices is None else list(cpu_indices)
        self.approx_instant_energy = approx_instant_energy
        self._wait = waiter(sync_execution_with, gpu_list(gpus))
        self._windows: dict[str, int] = {}
        self._unread: deque[Measurement] = deque()
        self.session = Session(gpus, sync=False, devices="gpu" if cpus == [] else None)
        self._pid = os.getpid()
        self._reader = _Reader(self.session, gpus, cpus)
        self.gpu_indices = list(self._reader.gpu_ids)
        self.cpu_indices = self._reader.sockets
        self._log_file = None if log_file is None else os.path.abspath(log_file)
        if self._log_file is not None:
            os.makedirs(os.path.dirname(self._log_file), exist_ok=True)
            columns = [f"gpu{index}_energy" for index in self.gpu_indices]
            _write_row(self._log_file, "w", ["start_time", "window_name", "elapsed_time", *columns])

    def begin_window(self, key: str, sync_execution: bool = True, restart: bool = False) -> None:
        """Begins a window. One of that key that is open already is an error, unless `restart` discards it."""
        if key in self._windows:
            if not restart:
                raise ValueError(f"the window {key!r} already exists: end it first, or pass restart=True")
            self.session.end(self._windows.pop(key))
        self._sync(sync_execution)
        self._windows[key] = self.session.begin(str(key))

    def end_window(self, key: str, sync_execution: bool = True, cancel: bool = False) -> Measurement:
        """Ends a window. A cancelled one is not logged, and has zeros, as in Zeus."""
        if key not in self._windows:
            raise ValueError(f"the window {key!r} does not exist: call begin_window first")
        self._sync(sync_execution)
        phase = self.session.end(self._windows.pop(key))
        if cancel:
            return Measurement(
                0.0, dict.fromkeys(self.gpu_indices, 0.0), dict.fromkeys(self.cpu_indices, 0.0)
            )
        measurement = self._measure_on_first_use(phase)
        if self._log_file is not None and self._pid == os.getpid():
            row = [phase.started_at, key, measurement.time, *measurement.gpu_energy.values()]
            _write_row(self._log_file, "a", row)
        return measurement

    def reset_windows(self) -> None:
        """Discards every open window."""
        while self._windows:
            self.session.end(self._windows.popitem()[1])

    def _sync(self, wanted: bool) -> None:
        if wanted and self._wait is not None and self.gpu_indices and self._pid == os.getpid():
            self._wait()

    def _measure_on_first_use(self, phase: Phase) -> Measurement:
        reader, may_wait = self._reader, not self.approx_instant_energy
        measurement = Measurement.__new__(Measurement)
        vars(measurement).update(time=_or_nan(phase.duration_s), _fetch=lambda: reader.read(phase, may_wait))
        self._unread.append(measurement)
        if len(self._unread) > _MOST_UNREAD:
            self._unread.popleft()._fill()
        return measurement


class _Reader:
    """Turns a phase's meters into Zeus's dicts."""

    def __init__(self, session: Session, gpus: list[int] | None, cpus: list[int] | None) -> None:
        self._handle = session._handle
        self._warned: set[str] = set()
        self._waits_repaid_at = time.monotonic()
        status = self._handle.status()
        meters = [meter for meter in status["meters"] if meter["counted"]]
        ids = [meter["id"] for meter in meters if meter["kind"] == "gpu"]
        indices = list(range(len(ids)) if gpus is None else dict.fromkeys(gpus))
        if len(indices) != len(ids):
            cause = " ".join(status["warnings"]) or "MIG slices of one card share its meter: name only one."
            raise ValueError(f"only {len(ids)} of the GPUs {indices} can be measured. {cause}")
        self.gpu_ids = dict(zip(indices, ids))
        metered = sorted({meter["index"] for meter in meters if meter["kind"] == "cpu"})
        self.sockets = metered if cpus is None else cpus
        for socket in self.sockets:
            if socket not in metered:
                raise ValueError(f"CPU package {socket} has no readable meter: `joulemark doctor` says why")

    def read(self, phase: Phase, may_wait: bool) -> dict[str, Any]:
        result = phase._result()
        if may_wait and result["meters"] and not _is_good(result):
            if self._settle_within_allowance():
                result = phase._result()
            else:
                self._warn("provisional", _PROVISIONAL, result)
        for code, warning in zip(result["warning_codes"], result["warnings"]):
            self._warn(code, warning, result)
        joules = {meter["id"]: meter["energy_j"] for meter in result["meters"]}
        return {
            "gpu_energy": {index: _or_nan(joules.get(meter)) for index, meter in self.gpu_ids.items()},
            "cpu_energy": self._by_socket(result, "cpu"),
            "dram_energy": self._by_socket(result, "dram"),
        }

    def _by_socket(self, result: dict[str, Any], kind: str) -> dict[int, float] | None:
        joules: dict[int, float] = {}
        for meter in result["meters"]:
            if meter["kind"] == kind and meter["index"] in self.sockets:  # A package may have a meter a die.
                joules[meter["index"]] = joules.get(meter["index"], 0.0) + _or_nan(meter["energy_j"])
        return joules or None

    def _settle_within_allowance(self) -> bool:
        now = time.monotonic()
        if (self._waits_repaid_at - now) * _WAIT_SHARE > _WAIT_ALLOWANCE_S:
            return False
        self._handle.settle()
        self._waits_repaid_at = max(self._waits_repaid_at, now) + (time.monotonic() - now) / _WAIT_SHARE
        return True

    def _warn(self, code: str, warning: str, result: dict[str, Any]) -> None:
        """A Measurement has no place for warnings."""
        if code not in self._warned:
            self._warned.add(code)
            warnings.warn(f"joulemark, window {result['name']!r}: {warning}", RuntimeWarning, stacklevel=1)


def _is_good(result: dict[str, Any]) -> bool:
    return result["final"] or all(
        _or_nan(meter["energy_err_j"]) <= _GOOD_ENOUGH * _or_nan(meter["energy_j"])
        for meter in result["meters"]
    )


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _write_row(path: str, mode: Literal["w", "a"], row: Iterable[object]) -> None:
    with open(path, mode, newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerow(row)
