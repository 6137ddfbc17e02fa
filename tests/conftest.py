"""What all end-to-end tests share. BUILD_DIR names the build under test (default: build)."""

import contextlib
import os
import shutil
import signal

import pytest

from simulator import BUILD_DIR, Machine

pytest.register_assert_rewrite("harness")
from harness import json_of, wait_until  # noqa: E402

os.environ["BUILD_DIR"] = str(BUILD_DIR)

# A runner that was started with & or nohup would hand these down as ignored. A handler is not handed down.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

# The caller's settings must not change what a test sees.
FOREIGN_PREFIXES = ("JOULEMARK_", "SLURM", "OMPI_", "PMI_", "PMIX_", "CUDA_", "ROCR_", "HIP_", "ZE_")
FOREIGN_NAMES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "NO_COLOR", "COLUMNS", "GPU_DEVICE_ORDINAL")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(FOREIGN_PREFIXES) or name in FOREIGN_NAMES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("JOULEMARK_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("JOULEMARK_AGENT_URL", "off")


@pytest.fixture(scope="session")
def known_cards(tmp_path_factory):
    """A home folder that knows the simulator's H100s to be sturdy, which spares each test a first use."""
    with Machine("h100", gpus=8) as machine:

        def all_known():
            return all(meter["reading_disturbs"] is False for meter in json_of(machine, "doctor")["meters"])

        wait_until(all_known)
        return shutil.copytree(machine.home, tmp_path_factory.mktemp("known") / "home")


@pytest.fixture
def make_machine(request):
    """Makes simulated machines that end with the test. known=False leaves the H100s untested."""
    with contextlib.ExitStack() as machines:

        def make(*presets, known=True, **keys):
            machine = machines.enter_context(Machine(*presets, **keys))
            if known and keys.get("gpus") != 0 and set(presets) <= {"h100"}:
                shutil.copytree(request.getfixturevalue("known_cards"), machine.home, dirs_exist_ok=True)
            return machine

        yield make


@pytest.fixture
def h100(make_machine):
    return make_machine("h100")


@pytest.fixture
def no_meters(make_machine):
    """As most cloud machines are. A run starts at once on it."""
    return make_machine(gpus=0)
