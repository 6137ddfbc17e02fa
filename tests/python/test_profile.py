"""joulemark.profile in real time. Sweeps and searches that take minutes are in tests/virtual/."""

import contextlib
import inspect
import json
import math
import statistics
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from pytest import approx

import joulemark
from joulemark import profile
from joulemark.monitor import ZeusMonitor
from simulator import Zone, server

from .queued import Queue
from .support import ML_PYTHON, ML_VARIABLES, PACKAGE_DIR, PROGRAMS, ROOT, needs_ml

COMMON = {
    "num_trials": 10,
    "num_warmup_trials": 2,
    "trial_stddev_threshold": 0.01,
    "num_warmup_iterations": 10,
    "num_calibration_iterations": 100,
}
WINDOWS, COOLDOWNS = "measurement_duration_search_range", "cooldown_duration_search_range"
QUICK = {"num_warmup_trials": 0, "num_warmup_iterations": 0, "iteration_duration": 0.005}


def nap():
    time.sleep(0.002)


@pytest.mark.parametrize(
    ("function", "defaults"),
    [
        (profile.profile_parameters, {WINDOWS: None, COOLDOWNS: None, **COMMON}),
        (
            profile.profile_measurement_duration,
            {WINDOWS: None, "cooldown_duration": 10.0, **COMMON, "iteration_duration": None},
        ),
        (
            profile.profile_cooldown_duration,
            {COOLDOWNS: None, "measurement_duration": 10.0, **COMMON, "iteration_duration": None},
        ),
        (
            profile.measure,
            {
                "measurement_duration": None,
                "cooldown_duration": None,
                "num_warmup_iterations": 10,
                "num_calibration_iterations": 100,
                "warmup_settle_duration": None,
            },
        ),
    ],
)
def test_arguments_and_defaults_are_those_of_zeus(function, defaults):
    parameters = inspect.signature(function).parameters.values()
    positional = [(each.name, each.default) for each in parameters if each.kind != each.KEYWORD_ONLY]
    assert [name for name, _ in positional[:2]] == ["target_function", "zeus_monitor"]
    assert positional[2:] == list(defaults.items())


def test_a_trial_holds_its_window_on_the_gpu_and_nothing_else(make_machine):
    machine = make_machine("h100", zones=server(1), heat_s=1)
    machine.load(150, "cpu0")
    queue = Queue()
    with joulemark.Session(sync=queue.wait) as session:
        trial = profile.measure(queue.kernel(500, 0.005), session, 1.2, 1, num_calibration_iterations=40)
    assert trial.energy_per_iter == approx(500 * 0.005, rel=0.02)
    assert trial.total_energy == approx(trial.energy_per_iter * trial.iterations)
    assert trial.time_per_iter == approx(trial.total_time / trial.iterations)
    assert trial.total_time == approx(1.2, rel=0.25)
    assert 0 < trial.total_energy_err < 0.05 * trial.total_energy
    assert trial.temperature_before + 5 < trial.temperature_after < 64
    assert trial.cooldown_time >= 1
    assert (queue.calls, queue.waits) == (10 + 40 + 10 + trial.iterations, 4)
    assert session.summary() == {}
    assert str(trial).splitlines()[1].startswith(str(trial.iterations))


def test_a_zeus_monitor_waits_for_its_framework_and_a_warm_up_can_be_a_time(make_machine, monkeypatch):
    make_machine("rtx4090")
    queue = Queue()
    cuda = SimpleNamespace(is_initialized=lambda: True, synchronize=lambda _: queue.wait())
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    trial = profile.measure(
        queue.kernel(300, 0.005),
        zeus_monitor=ZeusMonitor([0]),
        measurement_duration=0.6,
        cooldown_duration=0,
        num_calibration_iterations=40,
        warmup_settle_duration=0.6,
    )
    assert trial.energy_per_iter == approx(300 * 0.005, rel=0.03)
    assert queue.calls == 10 + 40 + 2 * trial.iterations


def test_each_sweep_holds_the_other_value_at_its_longest(make_machine, caplog):
    machine = make_machine("h100")
    session = joulemark.Session()
    machine.load(400)
    caplog.set_level("INFO", "joulemark.profile")
    both = profile.profile_parameters(nap, session, [0.1, 0.05], [0, 0.1], 2, 1, math.inf, 1, 5)
    windows, cooldowns = both
    assert isinstance(both, tuple) and str(both) == f"{windows}\n\n{cooldowns}"
    assert windows.sweep_param == ("measurement_duration", [0.05, 0.1])
    assert windows.fixed_param == ("cooldown_duration", 0.1)
    assert cooldowns.sweep_param == ("cooldown_duration", [0, 0.1])
    assert cooldowns.fixed_param == ("measurement_duration", 0.1)
    for entry in windows.entries + cooldowns.entries:
        energies = [trial.energy_per_iter for trial in entry.trials]
        assert len(energies) == 2 and entry.is_valid
        assert (entry.energy_mean, entry.energy_std) == approx(
            (statistics.mean(energies), statistics.stdev(energies))
        )
        assert entry.avg_total_energy == approx(400 * entry.avg_total_time, rel=0.05)
        assert entry.avg_temperature_after == approx(
            statistics.mean(t.temperature_after for t in entry.trials)
        )
    assert sum(message.startswith("trial ") for message in caplog.messages) == 1 + 8
    title, headings, _, reference, outcome = str(windows).splitlines()[:5]
    assert title == "Sweep of measurement_duration, with cooldown_duration = 0.1 s"
    assert headings.endswith("before C  after C")
    assert "reference" in reference and f"{windows.entries[1].avg_temperature_after:.1f}" in reference
    assert outcome.startswith("Shortest stable: ")


@pytest.mark.filterwarnings("ignore:joulemark.profile")
def test_slow_meters_do_not_lengthen_a_sweeps_cooldowns_and_a_search_says_that_they_do(make_machine):
    make_machine("rtx4090", ring=False).load(300)
    session = joulemark.Session()
    (entry,) = profile.profile_cooldown_duration(nap, session, [0], 0.1, 20, **QUICK).entries
    assert statistics.median(trial.cooldown_time for trial in entry.trials) < 0.1
    assert [trial.total_energy / trial.total_time for trial in entry.trials] == approx([300] * 20, rel=0.1)
    search = profile.search_parameters(nap, session, [0.05], [0], num_trials=3, **QUICK)
    assert "warning: Some cooldowns lasted longer than asked" in str(search)


def test_a_steady_figure_from_a_hot_card_is_valid_but_biased(make_machine):
    make_machine("h100", heat_s=0.4, leak_w_per_c=7, heat_c_per_w=0.06, idle_w=30, raised_w=0)
    queue = Queue()
    report = profile.profile_cooldown_duration(
        queue.kernel(300, 0.005),
        session=joulemark.Session(sync=queue.wait),
        cooldown_duration_search_range=[0, 1],
        measurement_duration=0.5,
        num_trials=3,
        relative_threshold=0.2,
        bias_threshold=0.03,
        **QUICK | {"num_warmup_trials": 2},
    )
    hot, cool = report.entries
    assert [trial.iterations for trial in hot.trials] == [100] * 3
    assert (hot.is_valid, hot.is_stable, hot.verdict) == (True, False, "biased")
    assert hot.bias == approx(hot.energy_mean / cool.energy_mean - 1) and hot.bias > 0.03
    assert hot.avg_temperature_before > cool.avg_temperature_before
    assert report.best is not hot


def test_the_search_returns_its_reference_first_and_a_shorter_setting(make_machine):
    make_machine("h100")
    queue = Queue()
    session = joulemark.Session(sync=queue.wait)
    loose = {"relative_threshold": 0.5, "bias_threshold": 0.8, "num_trials": 3}
    report = profile.search_parameters(queue.kernel(400, 0.005), session, [0.2, 0.4], [0.1], **loose, **QUICK)
    assert [entry.measurement_duration for entry in report.entries] == [0.4, 0.2]
    assert report.best is report.entries[1]
    assert report.best.energy_mean == approx(400 * 0.005, rel=0.1)
    assert "Shortest stable: 0.2 s after a cooldown of 0.1 s" in str(report)


def test_a_lost_card_gives_no_figure_and_a_warning(make_machine):
    machine = make_machine("h100", gpus=2)
    session = joulemark.Session()
    machine.set(1, lost=True)
    with pytest.warns(RuntimeWarning, match="GPU 1"):
        report = profile.profile_measurement_duration(nap, session, [0.1], 0, 1, **QUICK)
    (entry,) = report.entries
    assert math.isnan(entry.energy_mean) and math.isnan(entry.trials[0].energy_per_iter)
    assert (entry.is_valid, entry.verdict, report.best) == (False, "unmeasured", None)
    assert "warning: GPU 1" in str(report) and "nan" not in str(report) + str(entry.trials[0])


@pytest.mark.filterwarnings("error")
def test_an_unreadable_cpu_does_not_spoil_the_gpus_figure(make_machine):
    make_machine("h100", zones=[Zone("intel-rapl:0", "package-0", "cpu0", dangling=True)]).load(400)
    trial = profile.measure(nap, joulemark.Session(estimate=True), 0.2, 0, 0, 5)
    assert trial.total_energy == approx(400 * trial.total_time, rel=0.05)


def test_a_session_without_a_gpu_or_a_closed_one_is_refused(make_machine):
    make_machine(gpus=0, zones=server(1))
    with joulemark.Session() as session, pytest.raises(joulemark.NoMeters, match="measures GPUs"):
        profile.measure(pytest.fail, session, 1, 1)
    with pytest.raises(RuntimeError, match="closed"):
        profile.measure(pytest.fail, session, 1, 1)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({WINDOWS: []}, ValueError, "list of 1 to 256"),
        ({WINDOWS: 5}, TypeError, "list of seconds"),
        ({WINDOWS: [1, 0]}, ValueError, "measurement_duration must be finite and above 0"),
        ({WINDOWS: [1e9]}, ValueError, "at most a day"),
        ({"cooldown_duration": -1}, ValueError, "cooldown_duration must be finite and 0 or more"),
        ({"cooldown_duration": None}, TypeError, "must be a number"),
        ({"num_trials": 0}, ValueError, "num_trials must be 1 or more"),
        ({"num_trials": 10**30}, ValueError, "num_trials must be a whole number from"),
        ({"num_calibration_iterations": 0}, ValueError, "num_calibration_iterations"),
        ({"iteration_duration": 0}, ValueError, "iteration_duration"),
        ({"relative_threshold": 1}, ValueError, "such as 0.01 for 1%"),
        ({"bias_threshold": math.nan}, ValueError, "bias_threshold"),
        ({"target_function": 3}, TypeError, "must be a function"),
        ({"zeus_monitor": None}, TypeError, "give one Session"),
        ({"session": "another"}, TypeError, "give one Session"),
        ({}, TypeError, "expected a joulemark.Session"),
    ],
)
def test_bad_arguments_are_refused_before_any_call(arguments, error, words):
    with pytest.raises(error, match=words):
        profile.profile_measurement_duration(
            **{"target_function": pytest.fail, "zeus_monitor": 0} | arguments
        )


@needs_ml
def test_two_ranks_count_each_card_once(make_machine, tmp_path):
    machine = make_machine("h100", gpus=2, raised_w=0, heat_c_per_w=0, ambient_c=30, gpu1={"ambient_c": 50})
    paths = f"{PACKAGE_DIR}:{ROOT}/tests/python:{ROOT}/tests/sim"
    env = machine.env | ML_VARIABLES | {"PYTHONPATH": paths}
    with contextlib.ExitStack() as running:
        ranks = []
        for rank in "01":
            command = [ML_PYTHON, PROGRAMS / "profile_ranks.py", rank, tmp_path / "group"]
            ranks.append(running.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE)))
            running.callback(ranks[-1].kill)
        first, second = (json.loads(rank.communicate(timeout=300)[0].splitlines()[-1]) for rank in ranks)
    assert json.dumps(first) == json.dumps(second)
    # A rank that measures both cards also sees its own idle while the slower rank finishes.
    for cards, idle_j in (("own", 0), ("both", 70 * 0.004)):
        trials = first[cards]["trials"]
        energy_j = statistics.median(trial["energy_per_iter"] for trial in trials)
        assert energy_j == approx(300 * 0.004 + 500 * 0.008 + idle_j, rel=0.03)
        assert statistics.median(trial["time_per_iter"] for trial in trials) == approx(0.008, rel=0.1)
        assert first[cards]["avg_temperature_after"] == 40
    assert "ranks were given different" in first["refusal"]
