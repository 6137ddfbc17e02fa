"""Tests of the Python package, as it lies in the build folder, on simulated hardware."""

import contextlib
import gc
import sys

import pytest

from simulator import Machine

from .support import PACKAGE_DIR

sys.path.insert(0, str(PACKAGE_DIR))


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    """Remembers the test that a card gets on its first use, which would add 2 s to each of these."""
    return tmp_path_factory.mktemp("shared-home")


@pytest.fixture
def make_machine(monkeypatch, shared_home):
    """Makes a Machine that sessions in this process see too."""
    from joulemark._session import _open_sessions

    with contextlib.ExitStack() as machines:

        def make(*presets, **keys):
            machine = machines.enter_context(Machine(*presets, **keys))
            machine.variables["JOULEMARK_HOME"] = str(shared_home)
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
