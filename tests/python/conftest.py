"""Tests of the Python package, as it lies in the build folder, on simulated hardware."""

import contextlib
import gc
import sys

import pytest

from simulator import Machine

from .support import PACKAGE_DIR

sys.path.insert(0, str(PACKAGE_DIR))


@pytest.fixture
def make_machine(monkeypatch):
    """Makes a Machine that sessions in this process see too."""
    from joulemark._session import _open_sessions

    with contextlib.ExitStack() as machines:

        def make(*presets, **keys):
            machine = machines.enter_context(Machine(*presets, **keys))
            for name, value in machine.variables.items():
                monkeypatch.setenv(name, value)
            monkeypatch.setenv("PYTHONPATH", str(PACKAGE_DIR))
            return machine

        yield make
        for session in list(_open_sessions):
            session.close()
        gc.collect()


@pytest.fixture
def machine(make_machine):
    """One card that draws a steady 400 W."""
    machine = make_machine("h100")
    machine.load(400)
    return machine


@pytest.fixture
def session(machine):
    import joulemark

    return joulemark.Session()
