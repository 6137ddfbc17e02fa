"""A simulated machine for tests and benchmarks. docs/simulator.md lists the keys.

With tests/sim/ on the path (pytest puts it there):

    from simulator import Machine, simload

    with Machine("h100", "rtx4090", counter_noise=0.005) as machine:
        done = machine.run([joulemark, "run", "--json", "--", *simload("500:1")])
        truth_j = machine.true_energy(json.loads(done.stdout))
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

BUILD_DIR = Path(os.environ.get("BUILD_DIR") or Path(__file__).parents[2] / "build").resolve()
SIM_DIR = BUILD_DIR / "sim"
SIMLOAD = str(SIM_DIR / "simload")

# Arguments for subprocess that make a test run by root meet file permissions.
UNPRIVILEGED: dict[str, Any] = (
    {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
)

# A GPU's index, or "gpu1", "cpu0", "dram0", or "gpu" for all GPUs.
Device = Union[int, str]

PACKAGE_RANGE_UJ = 262143328850
DRAM_RANGE_UJ = 65712999613
AMD_RANGE_UJ = 65532610987


@dataclass(frozen=True)
class Zone:
    """Shows `share` of the counters of `devices` (such as "cpu0 dram0"), and wraps at its range."""

    folder: str
    name: str
    devices: str
    share: float = 1.0
    range_uj: int = PACKAGE_RANGE_UJ
    root_only: bool = False
    dangling: bool = False


def server(packages: int = 1) -> list[Zone]:
    """Packages, each with its DRAM."""
    return [
        zone
        for n in range(packages)
        for zone in (
            Zone(f"intel-rapl:{n}", f"package-{n}", f"cpu{n}"),
            Zone(f"intel-rapl:{n}:0", "dram", f"dram{n}", range_uj=DRAM_RANGE_UJ),
        )
    ]


def laptop() -> list[Zone]:
    """One package and its DRAM, with every zone that would count them twice."""
    return [
        Zone("intel-rapl:0", "package-0", "cpu0"),
        Zone("intel-rapl:0:0", "core", "cpu0", share=0.6),
        Zone("intel-rapl:0:1", "uncore", "cpu0", share=0.1),
        Zone("intel-rapl:0:2", "dram", "dram0"),
        Zone("intel-rapl:1", "psys", "cpu0 dram0", share=1.5),
        Zone("intel-rapl-mmio:0", "package-0", "cpu0"),
        Zone("intel-rapl-mmio:0:0", "dram", "dram0"),
    ]


def dies(*, mirrored: bool) -> list[Zone]:
    """One package of two dies, which show one counter or (as cpu0 and cpu1) one each."""
    return [
        Zone(
            f"intel-rapl:{n}", f"package-0-die-{n}", "cpu0" if mirrored else f"cpu{n}", range_uj=AMD_RANGE_UJ
        )
        for n in range(2)
    ]


def _lay_out(sysfs: Path, zones: Sequence[Zone]) -> dict[Path, Zone]:
    """Make the folders and links as Linux does, and return the energy files to keep moving."""
    listing = sysfs / "class/powercap"
    listing.mkdir(parents=True)
    energy_files = {}
    for zone in zones:
        parts = zone.folder.split(":")
        nested = [":".join(parts[: n + 1]) for n in range(len(parts))]
        for depth in (1, len(nested)):
            link = listing / nested[depth - 1]
            if not link.is_symlink():
                link.symlink_to(Path("../../devices/virtual/powercap", *nested[:depth]))
        if zone.dangling:
            continue
        folder = sysfs.joinpath("devices/virtual/powercap", *nested)
        folder.mkdir(parents=True, exist_ok=True)
        (listing / nested[0] / "enabled").write_text("1\n")
        (folder / "enabled").write_text("0\n")
        (folder / "name").write_text(f"{zone.name}\n")
        (folder / "max_energy_range_uj").write_text(f"{zone.range_uj}\n")
        energy_files[folder / "energy_uj"] = zone
    return energy_files


def simload(*arguments: object) -> list[str]:
    """Return a command that draws power, such as simload("--gpu", 1, "500:0.25")."""
    return [SIMLOAD, *map(str, arguments)]


@functools.cache
def library() -> ctypes.CDLL:
    """Load the stand-in. From then on a dlopen of the driver in this process finds it too."""
    plain = SIM_DIR / "plain/libnvidia-ml.so.1"
    loaded = ctypes.CDLL(str(plain if plain.exists() else SIM_DIR / "libnvidia-ml.so.1"))
    sim, text, device = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
    ok, real, whole = ctypes.c_bool, ctypes.c_double, ctypes.c_int64
    signatures: dict[str, list[Any]] = {
        "sim_create": [sim, text, text],
        "sim_close": [None, sim],
        "sim_set": [ok, sim, text],
        "sim_error": [text],
        "sim_load": [ok, sim, device, real],
        "sim_load_for": [ok, sim, device, real, whole],
        "sim_load_at": [ok, sim, device, real, whole],
        "sim_process": [ok, sim, device, ctypes.POINTER(ctypes.c_int)],
        "sim_true_joules": [real, sim, device, whole, whole],
        "sim_counter_joules": [real, sim, device],
        "sim_lost_joules": [real, sim, device],
        "sim_calls": [whole, sim, device, text],
        "sim_unix_offset_ns": [whole, sim],
        "sim_now_ns": [whole],
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def _require(ok: object) -> None:
    if not ok:
        raise ValueError(library().sim_error().decode(errors="replace"))


def _figure(value: float) -> float:
    _require(not math.isnan(value))
    return value


def _number(device: Device) -> int:
    if isinstance(device, int):
        return device
    if device in ("gpu", "all"):
        return -1
    match = re.fullmatch(r"(gpu|cpu|dram)(\d+)", device)
    if not match:
        raise ValueError(f"{device!r} is no device: use an index, 'gpu', 'gpu1', 'cpu0' or 'dram0'")
    return {"gpu": 0, "cpu": 100, "dram": 200}[match[1]] + int(match[2])


def _words(keys: Mapping[str, object], prefix: str = "") -> str:
    words = []
    for key, value in keys.items():
        if isinstance(value, Mapping):
            words.append(_words(value, f"{key}."))
            continue
        text = ("on" if value else "off") if isinstance(value, bool) else str(value)
        quote = "'" if '"' in text else '"'
        words.append(f"{prefix}{key}={quote}{text}{quote}")
    return " ".join(words)


class Machine:
    """Cards by preset, powercap zones and a home folder, all in a temporary folder.

    Machine() is one H100, Machine("a100", gpus=8) is eight A100s, and Machine(gpus=0, zones=server(2))
    has processors only. Keys apply to every GPU; gpu1={...} or cpu0={...} holds those of one device.
    With basic=True, processes started with `env` find a driver that has only the basic symbols.
    """

    def __init__(
        self, *presets: str, zones: Sequence[Zone] = (), basic: bool = False, **keys: object
    ) -> None:
        self._cleanup = contextlib.ExitStack()
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="jm-sim-")))
        self.sysfs = self.folder / "sys"
        self.home = self.folder / "home"
        self.variables = {
            "JM_SIM": str(self.folder / "machine"),
            "LD_LIBRARY_PATH": str(SIM_DIR / "basic" if basic else SIM_DIR),
            "JOULEMARK_SYSFS": str(self.sysfs),
            "JOULEMARK_HOME": str(self.home),
            "JOULEMARK_AGENT_URL": "off",
        }
        self._handle: int | None = None
        try:
            self._start(presets, zones, keys)
        except BaseException:
            self.close()
            raise

    def _start(self, presets: Sequence[str], zones: Sequence[Zone], keys: Mapping[str, object]) -> None:
        self.folder.chmod(0o755)
        self.home.mkdir()
        self.home.chmod(0o777)
        packages = [_number(device) % 100 + 1 for zone in zones for device in zone.devices.split()]
        layout: dict[str, object] = {"gpus": len(presets) or 1, "cpus": max(packages, default=0)}
        layout.update({f"gpu{n}.preset" if n else "preset": preset for n, preset in enumerate(presets)})
        text = f"{_words(layout)} {_words(keys)}"
        self._handle = library().sim_create(os.fsencode(self.variables["JM_SIM"]), text.encode())
        _require(self._handle)
        energy_files = _lay_out(self.sysfs, zones)
        arguments: list[object] = []
        for path, zone in energy_files.items():
            devices = ",".join(str(_number(device)) for device in zone.devices.split())
            arguments += [path, zone.range_uj, zone.share, devices]
        if arguments:
            self._cleanup.enter_context(self._background("simrapl", *arguments))
        for path, zone in energy_files.items():
            if zone.root_only:
                path.chmod(0o400 if os.geteuid() == 0 else 0)

    def __enter__(self) -> Machine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the background programs and remove the folder."""
        library().sim_close(self._handle)
        self._handle = None
        self._cleanup.close()

    @property
    def _sim(self) -> int:
        if self._handle is None:
            raise ValueError("the machine is closed")
        return self._handle

    @property
    def env(self) -> dict[str, str]:
        """This process's environment with `variables`, less whatever would pick GPUs or steer joulemark."""
        unwanted = re.compile(r"JOULEMARK_.*|.*_VISIBLE_DEVICES|CUDA_DEVICE_ORDER")
        return {
            key: value for key, value in os.environ.items() if not unwanted.fullmatch(key)
        } | self.variables

    def run(
        self, command: Sequence[object], env: Mapping[str, str] | None = None, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a command on the machine and capture its output. `env` adds variables."""
        options = {"capture_output": True, "text": True, "timeout": 120} | options
        check = options.pop("check", False)
        return subprocess.run(
            [str(word) for word in command], env={**self.env, **(env or {})}, check=check, **options
        )

    @contextlib.contextmanager
    def _background(self, tool: str, *arguments: object) -> Iterator[None]:
        command = [str(SIM_DIR / tool), *map(str, arguments)]
        with subprocess.Popen(
            command, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process:
            try:
                if not process.stdout or process.stdout.readline() != b"ready\n":
                    raise RuntimeError(f"{tool} did not start")
                yield
            finally:
                process.kill()

    def poller(self, gap_s: float = 0.005, gpu: int = 0) -> contextlib.AbstractContextManager[None]:
        """Have another process read a card's counter throughout a `with` block."""
        return self._background("simpoll", gpu, gap_s)

    def set(self, device: Device = "gpu", **keys: object) -> None:
        """Change settings or faults now, as in set(1, lost=True) or set("cpu0", reset=True)."""
        prefix = f"gpu{device}." if isinstance(device, int) else f"{device}."
        _require(library().sim_set(self._sim, _words(keys, prefix).encode()))

    def load(self, watts: float, device: Device = 0, seconds: float | None = None) -> None:
        """Draw this much (0 is idle) from now on, or for some seconds. Returns at once."""
        if seconds is None:
            _require(library().sim_load(self._sim, _number(device), watts))
        else:
            _require(library().sim_load_for(self._sim, _number(device), watts, round(seconds * 1e9)))

    def schedule(
        self, loads: Iterable[tuple[float, float]], device: Device = 0, start_ns: int | None = None
    ) -> int:
        """Queue (watts, seconds) pairs and then idle, from a time.monotonic_ns() or now. Return the start."""
        start = instant = int(library().sim_now_ns()) if start_ns is None else start_ns
        for watts, seconds in [*loads, (0, 0)]:
            _require(library().sim_load_at(self._sim, _number(device), watts, instant))
            instant += round(seconds * 1e9)
        return start

    def process(
        self,
        pid: int,
        sm_pct: int = 0,
        *,
        mib: int = 1024,
        gpu: int = 0,
        kind: str = "compute",
        mig_slice: int = 0,
    ) -> None:
        """Put a process on a card's compute, graphics or mps list, or change it. "exited" takes it off."""
        listed = ["compute", "graphics", "mps", "exited"].index(kind)
        fields = (ctypes.c_int * 5)(pid, sm_pct, mib, listed, mig_slice)
        _require(library().sim_process(self._sim, gpu, fields))

    def true_joules(self, start_ns: int, end_ns: int, *devices: Device) -> float:
        """Return what the devices (by default all GPUs) drew between two values of time.monotonic_ns()."""
        numbers = [_number(device) for device in devices or ("gpu",)]
        return sum(_figure(library().sim_true_joules(self._sim, n, start_ns, end_ns)) for n in numbers)

    def true_energy(self, result: Any, *devices: Device) -> float:
        """Return the truth for a mapping or an object with `started_at` (Unix time) and `duration_s`."""
        started_at, duration_s = (
            result[field] if isinstance(result, Mapping) else getattr(result, field)
            for field in ("started_at", "duration_s")
        )
        start_ns = round(started_at * 1e9) - library().sim_unix_offset_ns(self._sim)
        return self.true_joules(start_ns, start_ns + round(duration_s * 1e9), *devices)

    def counter_joules(self, device: Device = "gpu") -> float:
        """Return what the counter shows, without harming it."""
        return _figure(library().sim_counter_joules(self._sim, _number(device)))

    def lost_joules(self, device: Device = "gpu") -> float:
        """Return the energy that reads have taken from the counter."""
        return _figure(library().sim_lost_joules(self._sim, _number(device)))

    def calls(self, kinds: str = "all", device: Device = "gpu") -> int:
        """Count the driver calls of all processes, such as calls("energy,instant")."""
        count = int(library().sim_calls(self._sim, _number(device), kinds.encode()))
        _require(count >= 0)
        return count

    def uuid(self, gpu: int = 0, mig_slice: int | None = None) -> str:
        """Ask the driver for the UUID of a card, or of one of its MIG slices."""
        nvml = library()
        handle, text = ctypes.c_void_p(), ctypes.create_string_buffer(96)
        nvml.sim_select(ctypes.c_void_p(self._sim))
        status = nvml.nvmlInit_v2()
        if not status:
            status = nvml.nvmlDeviceGetHandleByIndex_v2(gpu, ctypes.byref(handle))
            if not status and mig_slice is not None:
                status = nvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, mig_slice, ctypes.byref(handle))
            status = status or nvml.nvmlDeviceGetUUID(handle, text, len(text))
            nvml.nvmlShutdown()
        if status:
            raise ValueError(f"the driver gives no UUID for GPU {gpu}: error {status}")
        return text.value.decode()
