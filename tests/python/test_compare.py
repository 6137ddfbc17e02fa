"""joulemark.compare, on a simulated card with a queue of work."""

import itertools
import time

import pytest
from pytest import approx

import joulemark
from joulemark.monitor import ZeusMonitor

from .queued import Queue
from .support import read_json, run_program

QUICK = {"batch_s": 0.02, "warmup": 0}


def nap():
    time.sleep(0.001)


def test_five_percent_between_short_functions_is_found_on_a_fragile_card(make_machine, tmp_path):
    make_machine("fragile")
    queue = Queue()
    functions = {"old": queue.kernel(420, 300e-6), "new": queue.kernel(399, 300e-6)}
    comparison = joulemark.compare(functions, runs=7, batch_s=0.4, warmup=0, sync=queue.wait)

    old, new = comparison.functions.values()
    assert old["energy_per_unit_j"]["median"] == approx(420 * 300e-6, rel=0.03)
    assert new["vs_baseline"]["energy_change_pct"] == approx(-5, abs=1.5)
    assert all(run["final"] and run["units"] > 500 for run in old["runs"] + new["runs"])
    assert queue.waits < 14 + 30
    assert comparison.headline.count("\n") == 0 and comparison.headline in str(comparison)
    assert str(comparison).splitlines()[1].split()[:2] == ["old", "7"]
    comparison.save(tmp_path / "result.json")
    assert read_json(tmp_path / "result.json") == comparison
    assert comparison["blocks"][0]["commands"][1] is new


def test_a_slow_first_call_stays_out_and_calls_of_unequal_length_are_compared_one_to_one(make_machine):
    make_machine("h100")
    queue = Queue()
    short, compile_s = queue.kernel(400, 0.001), [0.4]

    def compiled():
        time.sleep(compile_s.pop() if compile_s else 0)
        short()

    functions = {"short": compiled, "long": queue.kernel(400, 0.004)}
    comparison = joulemark.compare(
        functions, baseline="long", runs=5, batch_s=0.25, warmup=0, subtract_idle=0.3, sync=queue.wait
    )
    assert comparison.functions["short"]["vs_baseline"]["energy_change_pct"] == approx(-75, abs=2)
    assert comparison.headline.startswith("short used 7")
    assert comparison["idle_w"] == approx(70, rel=0.05)
    assert comparison.functions["long"]["above_idle_per_unit_j"]["median"] == approx(330 * 0.004, rel=0.05)
    assert "above idle" in str(comparison)


@pytest.mark.parametrize(("order", "expected"), [("abab", "abcabcabc"), ("abba", "abccbaabc")])
def test_batches_are_interleaved_and_leave_the_session_open_and_empty(session, order, expected):
    comparison = joulemark.compare(dict.fromkeys("abc", nap), runs=3, order=order, session=session, **QUICK)
    runs = itertools.chain.from_iterable(function["runs"] for function in comparison.functions.values())
    assert "".join(run["name"] for run in sorted(runs, key=lambda run: run["started_at"])) == expected
    assert {"few_runs", "short_runs"} <= set(comparison["warning_codes"])
    assert all(f"warning: {warning}" in str(comparison) for warning in comparison.warnings)
    assert session.summary() == {}
    session.end(session.begin("still open"))


def test_until_goes_on_to_its_limit_past_the_cuts_that_the_library_keeps(machine):
    functions = {"a": nap, "b": nap}
    comparison = joulemark.compare(functions, until_pct=1e-6, max_runs=40, session=ZeusMonitor(), **QUICK)
    assert [len(function["runs"]) for function in comparison.functions.values()] == [40, 40]
    assert all(run["final"] for run in comparison.functions["a"]["runs"])
    assert comparison.functions["a"]["avg_w"]["median"] == approx(400, rel=0.05)
    assert "until_not_reached" in comparison["warning_codes"]


def test_until_stops_once_the_interval_is_tight(session):
    comparison = joulemark.compare({"a": nap, "b": nap}, runs=5, until_pct=90, session=session, **QUICK)
    assert len(comparison.functions["a"]["runs"]) < 50
    assert "until_not_reached" not in comparison["warning_codes"]


def test_short_batches_on_a_card_with_only_a_power_reading_get_a_warning(make_machine):
    make_machine("counterless")
    assert "blurred_batches" in joulemark.compare({"a": nap, "b": nap}, runs=1, **QUICK)["warning_codes"]


def test_estimates_give_no_verdict_on_energy(make_machine):
    make_machine(gpus=0)
    functions = {"a": lambda: sum(range(1000)), "b": lambda: sum(range(9000))}
    with pytest.raises(joulemark.NoMeters):
        joulemark.compare(functions)
    comparison = joulemark.compare(functions, runs=2, estimate=True, **QUICK)
    assert comparison.headline.startswith("No verdict on energy")
    assert all("~" in row and "estimated" in row for row in str(comparison).splitlines()[1:3])


def test_a_functions_exception_comes_through_and_our_session_closes(machine):
    with pytest.raises(ZeroDivisionError):
        joulemark.compare({"a": nap, "b": lambda: 1 / 0}, **QUICK)
    assert not list(joulemark._session._open_sessions)


async def coroutine():
    pass


PAIR = dict.fromkeys("ab", pytest.fail)


@pytest.mark.parametrize(
    ("functions", "arguments", "error", "words"),
    [
        ([nap, nap], {}, TypeError, "by name"),
        ({"a": nap}, {}, ValueError, "at least two"),
        ({"a": nap, "b": None}, {}, TypeError, "'b' must be a function"),
        ({"a": nap, "b": coroutine}, {}, TypeError, "would not run its body"),
        ({"a": nap, 2: nap}, {}, TypeError, "must be a str"),
        ({"a": nap, "b\n": nap}, {}, ValueError, "printable"),
        (PAIR, {"baseline": "c"}, ValueError, "cannot be the baseline"),
        (PAIR, {"runs": 0}, ValueError, "runs must be 1 or more"),
        (PAIR, {"warmup": 1.5}, TypeError, "whole number"),
        (PAIR, {"batch_s": float("nan")}, ValueError, "batch_s"),
        (PAIR, {"until_pct": "1%"}, TypeError, "until_pct must be a number"),
        (PAIR, {"order": "aabb"}, ValueError, "abba"),
        (PAIR, {"session": "mine"}, TypeError, "joulemark.Session"),
        (PAIR, {"session": "mine", "gpus": [0]}, TypeError, "gpus would be for a new session"),
    ],
)
def test_bad_arguments_are_refused_before_any_call(functions, arguments, error, words):
    with pytest.raises(error, match=words):
        joulemark.compare(functions, **arguments)


def test_compare_and_profile_need_no_import_of_their_own(machine):
    program = "import joulemark as j; print(j.compare.__name__, j.profile.measure.__name__, hasattr(j, 'x'))"
    assert run_program(machine, program) == "compare measure False\n"


def test_a_single_run_shows_no_spread(make_machine):
    make_machine("h100")
    heading, row = str(joulemark.compare({"a": nap, "b": nap}, runs=1, **QUICK)).splitlines()[:2]
    assert row.split()[heading.split().index("spread")] == "-"
