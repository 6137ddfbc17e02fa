import asyncio
import gc
import json
import pickle
import random
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from pytest import approx

import joulemark
from simulator import server

from .support import read_json, wait_until


def test_a_phase_has_its_figures_as_soon_as_its_block_ends(machine, session):
    with session.phase("update") as phase:
        time.sleep(0.3)
    now = phase.as_dict()
    assert now["name"] == "update"
    assert now["duration_s"] >= 0.3
    assert now["energy_j"] == approx(machine.true_energy(now), rel=0.05)
    assert now["energy_err_j"] > 0
    assert now["source"] == "measured"

    wait_until(lambda: phase.final)
    assert phase.energy_j == approx(machine.true_energy(phase), rel=0.01)
    assert phase.devices == {"GPU 0 NVIDIA H100 80GB HBM3": approx(phase.energy_j)}
    assert phase.gpu["power_limit_w"] == 700
    assert phase.cpu_energy_j is None


def test_every_field_of_a_result_is_an_attribute(session):
    with session.phase("a", units=3) as phase:
        pass
    session.close()
    fields = phase.as_dict()
    for of_commands_and_files in ("schema", "exit_code", "attribution"):
        fields.pop(of_commands_and_files, None)
    assert {name: getattr(phase, name) for name in fields} == fields


def test_short_interleaved_phases_are_told_apart(machine, session):
    durations = random.Random(1)
    phases = {600: [], 300: []}
    for _ in range(200):
        for watts, of_name in phases.items():
            machine.load(watts)
            with session.phase(str(watts)) as phase:
                time.sleep(durations.uniform(0.003, 0.025))
            of_name.append(phase)
    summary = session.summary()
    for watts, of_name in phases.items():
        truth = sum(map(machine.true_energy, of_name))
        assert summary[str(watts)]["total_energy_j"] == approx(truth, rel=0.05)
        # Figures that were read before would be stale if they were not fetched again after the fit.
        assert sum(phase.energy_j for phase in of_name) == approx(
            summary[str(watts)]["total_energy_j"], rel=0.01
        )


def test_figures_agree_with_the_saved_file_after_the_session_is_gone(machine, tmp_path):
    with joulemark.Session() as session:
        with session.phase("outer") as outer, session.phase("inner") as inner:
            time.sleep(0.05)
        wait_until(lambda: inner.final)
    session.save(tmp_path / "phases.json")
    saved = read_json(tmp_path / "phases.json")
    assert saved["schema"] == 1
    assert saved["summary"] == session.summary()
    del session
    gc.collect()
    by_name = {result["name"]: result["energy_j"] for result in saved["phases"]}
    assert by_name == {"outer": approx(outer.energy_j), "inner": approx(inner.energy_j)}


def test_an_open_phase_reads_up_to_now(session):
    with session.phase("long") as phase:
        first_s = phase.duration_s
        time.sleep(0.01)
        assert phase.duration_s > first_s
        assert not phase.final


def test_units_come_at_the_start_or_the_end(session):
    with session.phase("start", units=4) as at_start:
        pass
    with session.phase("inside", units=1) as inside:
        inside.units = Fraction(8)
    phases = [
        at_start,
        inside,
        session.end(session.begin("begin", units=16)),
        session.end(session.begin("end", units=1), units=32),
        session.end(session.begin("none")),
    ]
    session.close()
    assert [phase.as_dict()["units"] for phase in phases] == [4, 8, 16, 32, None]
    assert inside.energy_per_unit_j == approx(inside.energy_j / 8)
    with pytest.raises(RuntimeError, match="inside the block"):
        inside.units = 2


@pytest.mark.parametrize("units", [-1, float("nan"), float("inf"), "12", [1]])
def test_bad_units_leave_the_phase_open(session, units):
    phase_id = session.begin("generate")
    with pytest.raises((ValueError, TypeError), match="units must be"):
        session.end(phase_id, units=units)
    assert session.end(phase_id, units=5).units == 5


def test_concurrent_requests_count_each_instant_once(machine, session):
    async def request():
        with session.phase("request") as phase:
            await asyncio.sleep(0.4)
            phase.units = 100
        return phase

    async def serve():
        return await asyncio.gather(*(request() for _ in range(32)))

    requests = asyncio.run(serve())
    busy_s = max(p.started_at + p.duration_s for p in requests) - min(p.started_at for p in requests)
    assert session.summary()["request"]["energy_per_unit_j"] == approx(400 * busy_s / 3200, rel=0.02)


def test_threads_mark_and_end_each_others_phases(session):
    def mark(number):
        for _ in range(500):
            with session.phase(f"thread {number}") as phase:
                pass
        assert phase.name == f"thread {number}"
        return session.begin("handed over")

    with ThreadPoolExecutor(4) as pool:
        for phase_id in pool.map(mark, range(4)):
            session.end(phase_id)
    counts = {name: row["count"] for name, row in session.summary().items()}
    assert counts == {"handed over": 4, **{f"thread {number}": 500 for number in range(4)}}


def test_a_mark_calls_no_driver(machine):
    session = joulemark.Session(interval=5)
    before = machine.calls()
    for _ in range(5000):
        with session.phase("mark"):
            pass
    assert machine.calls() - before < 1000


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt, SystemExit])
def test_an_exception_ends_the_phase_and_goes_on(machine, kind):
    with pytest.raises(kind), joulemark.Session() as session, session.phase("failing") as phase:
        raise kind
    assert phase.final
    assert session.summary()["failing"]["count"] == 1


def test_closing_ends_open_phases(session):
    phase_id = session.begin("begun", units=7)
    with session.phase("block"):
        session.close()
    session.close()
    assert session.end(phase_id).final
    assert {name: row["count"] for name, row in session.summary().items()} == {"begun": 1, "block": 1}
    assert session.summary()["begun"]["units"] == 7
    with pytest.raises(RuntimeError, match="closed"):
        session.begin("late")
    with pytest.raises(RuntimeError, match="closed"), session.phase("late"):
        pass


def test_misuse_of_phases_is_explained(session):
    phase_id = session.begin("once")
    session.end(phase_id)
    for unknown in (phase_id, 12345, "once"):
        with pytest.raises(joulemark.PhaseNotFound, match="no open phase"):
            session.end(unknown)
    with pytest.raises(TypeError, match="must be a str"):
        session.phase(3)
    with pytest.raises(ValueError, match="NUL"):
        session.begin("a\0b")
    phase = session.phase("unused")
    assert repr(phase) == "<Phase 'unused': not begun>"
    with pytest.raises(RuntimeError, match="not begun"):
        _ = phase.energy_j
    with phase, pytest.raises(RuntimeError, match="open already"), phase:
        pass
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(session)


def test_any_text_is_a_name(session):
    names = ['é "quoted" \\', "two\nlines", "🔥" * 200]
    for name in names:
        assert session.end(session.begin(name)).name == name
    assert list(session.summary()) == names


def test_dropped_phases_are_explained_and_still_counted(session):
    with session.phase("many") as unread:
        pass
    with session.phase("many") as read:
        pass
    wait_until(lambda: read.final)
    energy_j = read.energy_j
    for _ in range(100_000):
        with session.phase("many"):
            pass
    assert session.summary()["many"]["count"] == 100_002
    assert read.energy_j == energy_j
    with pytest.raises(joulemark.PhaseNotFound, match=r"no longer kept.*summary\(\)"):
        _ = unread.energy_j
    assert "no longer kept" in repr(unread)


def test_measure_leaves_a_final_figure(make_machine):
    machine = make_machine("h100")
    with joulemark.measure("one solve", units=2, devices="gpu") as phase:
        machine.load(500)
        time.sleep(0.25)
        machine.load(0)
    assert phase.final
    assert phase.energy_j == approx(machine.true_energy(phase), rel=0.03)
    assert phase.energy_per_unit_j == approx(phase.energy_j / 2)


def test_gpus_are_numbered_as_cuda_does(make_machine, monkeypatch):
    machine = make_machine("h100", gpus=3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,0")

    def cards(gpus):
        with joulemark.measure(gpus=gpus) as phase:
            pass
        return [meter["index"] for meter in phase.meters]

    assert cards(None) == [2, 0]
    assert cards([0]) == [2]
    assert cards(1) == [0]
    assert cards([machine.uuid(0)]) == [0]
    with pytest.raises(ValueError, match="2"):
        cards([2])


def test_options_reach_the_library(make_machine, tmp_path):
    make_machine("h100", zones=server(1))
    options = {"co2_per_kwh": 360, "price_per_kwh": 0.36, "pue": 2, "interval": "50ms"}
    with joulemark.measure(gpus=[], record=tmp_path / "run-%r.rec", **options) as phase:
        time.sleep(0.1)
    assert list(phase.devices) == ["CPU package 0", "DRAM 0"]
    assert phase.co2_g == approx(phase.energy_j * 2e-4)
    assert phase.cost == approx(phase.energy_j * 2e-7)
    assert (tmp_path / "run-0.rec").stat().st_size > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": True}, "track must be"),
        ({"sync": "tensorflow"}, "sync must be"),
        ({"gpus": [0.5]}, "gpus takes"),
        ({"gpus": True}, "gpus takes"),
        ({"estimate": "never"}, "True or False"),
        ({"devices": "tpu"}, "tpu"),
        ({"interval": 100}, "100"),
        ({"country": "Atlantis"}, "Atlantis"),
    ],
)
def test_a_bad_option_is_named(machine, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        joulemark.Session(**options)


def test_with_no_meter_there_is_a_refusal_or_a_labelled_estimate(make_machine):
    make_machine(gpus=0)
    for opener in (joulemark.Session, joulemark.measure):
        with pytest.raises(joulemark.NoMeters, match="estimate=True"):
            opener()
    with joulemark.Session(estimate=True) as session, session.phase("spin") as phase:
        sum(range(3_000_000))
    assert phase.source == "estimated"
    assert phase.energy_j > 0
    for text in (repr(phase), str(session.summary())):
        assert "estimated" in text
        assert "~" in text
    assert "estimated" in repr(session)


def test_an_empty_list_of_gpus_is_named_when_nothing_is_left(machine):
    with pytest.raises(joulemark.NoMeters, match="gpus is empty"):
        joulemark.Session(gpus=[])


def test_a_summary_is_a_plain_dict(session):
    assert session.summary() == {}
    session.end(session.begin("a"))
    summary = session.summary()
    assert json.loads(json.dumps(summary)) == pickle.loads(pickle.dumps(summary)) == summary
    assert str(summary).splitlines()[1].split()[:2] == ["a", "1"]
