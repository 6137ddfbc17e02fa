"""The frameworks here are stand-ins that note what they were asked."""

import sys
import time
from types import SimpleNamespace

import pytest

import joulemark

from .support import run_program


@pytest.fixture
def torch(monkeypatch):
    """Four cards, with contexts on 1 and 3."""
    torch = SimpleNamespace(started=True, capturing=False, waits=[])
    torch._C = SimpleNamespace(_cuda_hasPrimaryContext=lambda index: index in (1, 3))
    torch.cuda = SimpleNamespace(
        is_initialized=lambda: torch.started,
        is_current_stream_capturing=lambda: torch.capturing,
        device_count=lambda: 4,
        synchronize=lambda index="current": torch.waits.append(index),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    return torch


def mark(session):
    with session.phase("work"):
        pass


def test_torch_is_waited_for_once_it_has_started_cuda(session, torch):
    torch.started = False
    mark(session)
    assert torch.waits == []
    torch.started = True
    mark(session)
    session.end(session.begin("work"))
    assert torch.waits == [1, 3] * 4


def test_only_the_measured_cards_are_waited_for(make_machine, torch):
    make_machine("h100", gpus=4)
    mark(joulemark.Session(gpus=[0, 1], sync="torch"))
    assert torch.waits == [1, 1]


def test_without_word_of_contexts_the_current_card_is_waited_for(session, torch):
    del torch._C
    mark(session)
    assert torch.waits == ["current", "current"]


def test_no_wait_when_told_so_or_during_graph_capture(session, torch):
    mark(joulemark.Session(sync=False))
    torch.capturing = True
    mark(session)
    assert torch.waits == []


def test_cupy(machine, monkeypatch):
    waits = []

    def device(index="current"):
        return SimpleNamespace(synchronize=lambda: waits.append(index))

    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=SimpleNamespace(Device=device)))
    mark(joulemark.Session(sync="cupy"))
    mark(joulemark.Session(sync="cupy", gpus=[0]))
    assert waits == ["current", "current", 0, 0]


def test_jax(machine, monkeypatch):
    waits = []

    class Array:
        def __init__(self, _value, device):
            self.device = device

        def __add__(self, _other):
            return SimpleNamespace(block_until_ready=lambda: waits.append(self.device))

    monkeypatch.setitem(sys.modules, "jax", SimpleNamespace(local_devices=lambda: "ab", device_put=Array))
    mark(joulemark.Session(sync="jax"))
    assert waits == ["a", "b", "a", "b"]


def test_earlier_work_is_left_out_and_queued_work_is_in(machine):
    returned_at = []

    def wait():
        time.sleep(0.05)
        returned_at.append(time.time())

    with joulemark.measure(sync=wait) as phase:
        pass
    assert phase.started_at > returned_at[0] - 0.005
    assert phase.duration_s >= 0.05


def test_a_wait_that_fails_still_ends_the_phase(machine):
    outcomes = iter([1, 0])
    session = joulemark.Session(sync=lambda: 1 / next(outcomes))
    with pytest.raises(ZeroDivisionError):
        mark(session)
    assert session.summary()["work"]["count"] == 1


def test_no_framework_is_ever_imported(machine, tmp_path):
    for framework in ("torch", "jax", "cupy"):
        (tmp_path / f"{framework}.py").write_text("print('imported')")
    program = """
        import joulemark
        for sync in (None, "torch", "jax", "cupy"):
            with joulemark.measure(sync=sync):
                pass
    """
    assert run_program(machine, program, cwd=tmp_path) == ""
