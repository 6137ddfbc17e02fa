"""Thermally stable energy per iteration, with the arguments and results of `zeus.profile`. GPUs only.

A trial cools down, warms up, waits for the GPU, and then measures a loop of about the window's length.
Under `torch.distributed` every rank must make the same call, and gets the same result.

Arguments that the functions share:
    target_function: One iteration. It takes no arguments.
    zeus_monitor, session: A `Session` or a `ZeusMonitor`, under either name.
    *_search_range: The seconds to try. Default: 1 to 10.
    num_trials: Trials of each setting.
    num_warmup_trials: Discarded windows at the start, which bring the cards up to temperature.
    trial_stddev_threshold: Joules. A setting is valid if its energy per iteration varies by less.
    relative_threshold: The same as a share of the mean, such as 0.01. It replaces the threshold in joules.
    bias_threshold: The share by which a stable setting may differ from the longest one, or drift.
    num_warmup_iterations: Unmeasured iterations before each window, and before the calibration.
    num_calibration_iterations: Iterations that are timed to learn how many fill a window.
    iteration_duration: Seconds an iteration, if known. It saves the calibration.
"""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Iterable
from typing import Any, Union

from joulemark._loops import Work, checked_count, checked_number
from joulemark._profile_results import (
    SearchReport,
    SweepPair,
    SweepReport,
    SweepResult,
    TrialResult,
    entry_of,
    trial_of,
)
from joulemark._session import Session
from joulemark._trials import Trials
from joulemark.monitor import ZeusMonitor

__all__ = [
    "SearchReport",
    "SweepReport",
    "SweepResult",
    "TrialResult",
    "measure",
    "profile_cooldown_duration",
    "profile_measurement_duration",
    "profile_parameters",
    "search_parameters",
]

_Meter = Union[Session, ZeusMonitor, None]
_Range = Union[Iterable[float], None]
# The session comes before these, and may be left to a keyword.
_REQUIRED: Any = None


def profile_parameters(
    target_function: Work,
    zeus_monitor: _Meter = None,
    measurement_duration_search_range: _Range = None,
    cooldown_duration_search_range: _Range = None,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    *,
    session: _Meter = None,
    relative_threshold: float | None = None,
    bias_threshold: float = 0.01,
) -> tuple[SweepReport, SweepReport]:
    """Sweeps the window and then the cooldown, each with the other at its longest. By default: 52 minutes."""
    plan = {
        **_settings("both", measurement_duration_search_range, cooldown_duration_search_range),
        **_counts(num_trials, num_warmup_trials, num_warmup_iterations),
        **_thresholds(trial_stddev_threshold, relative_threshold, bias_threshold),
    }
    trials = _calibrated(target_function, _one_of(zeus_monitor, session), plan, num_calibration_iterations)
    return SweepPair(_sweeps(trials))


def profile_measurement_duration(
    target_function: Work,
    zeus_monitor: _Meter = None,
    measurement_duration_search_range: _Range = None,
    cooldown_duration: float = 10.0,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    iteration_duration: float | None = None,
    *,
    session: _Meter = None,
    relative_threshold: float | None = None,
    bias_threshold: float = 0.01,
) -> SweepReport:
    """Sweeps the window, with a fixed cooldown."""
    plan = {
        **_settings("measurement_duration", measurement_duration_search_range, [cooldown_duration]),
        **_counts(num_trials, num_warmup_trials, num_warmup_iterations, iteration_duration),
        **_thresholds(trial_stddev_threshold, relative_threshold, bias_threshold),
    }
    trials = _calibrated(target_function, _one_of(zeus_monitor, session), plan, num_calibration_iterations)
    return _sweeps(trials)[0]


def profile_cooldown_duration(
    target_function: Work,
    zeus_monitor: _Meter = None,
    cooldown_duration_search_range: _Range = None,
    measurement_duration: float = 10.0,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    iteration_duration: float | None = None,
    *,
    session: _Meter = None,
    relative_threshold: float | None = None,
    bias_threshold: float = 0.01,
) -> SweepReport:
    """Sweeps the cooldown, with a fixed window."""
    plan = {
        **_settings("cooldown_duration", [measurement_duration], cooldown_duration_search_range),
        **_counts(num_trials, num_warmup_trials, num_warmup_iterations, iteration_duration),
        **_thresholds(trial_stddev_threshold, relative_threshold, bias_threshold),
    }
    trials = _calibrated(target_function, _one_of(zeus_monitor, session), plan, num_calibration_iterations)
    return _sweeps(trials)[0]


def search_parameters(
    target_function: Work,
    zeus_monitor: _Meter = None,
    measurement_duration_search_range: _Range = None,
    cooldown_duration_search_range: _Range = None,
    *,
    session: _Meter = None,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    iteration_duration: float | None = None,
    relative_threshold: float = 0.01,
    bias_threshold: float = 0.01,
) -> SearchReport:
    """Finds the shortest stable window, and for it the shortest cooldown, without trying them all.

    `num_trials` is the most by which a setting is judged, and at least 3.
    """
    started = time.monotonic()
    plan = {
        **_settings("adaptive", measurement_duration_search_range, cooldown_duration_search_range),
        **_counts(num_trials, num_warmup_trials, num_warmup_iterations, iteration_duration),
        **_thresholds(0, checked_number("relative_threshold", relative_threshold), bias_threshold),
    }
    trials = _calibrated(target_function, _one_of(zeus_monitor, session), plan, num_calibration_iterations)
    entries, best = _entries(trials.run()[0], trials)
    report = SearchReport(entries, best, time.monotonic() - started, list(trials.warnings.values()))
    trials.tell(report)
    return report


def measure(
    target_function: Work,
    zeus_monitor: _Meter = None,
    measurement_duration: float = _REQUIRED,
    cooldown_duration: float = _REQUIRED,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    warmup_settle_duration: float | None = None,
    *,
    session: _Meter = None,
) -> TrialResult:
    """Runs one trial. With `warmup_settle_duration`, its warm-up lasts that many seconds."""
    if measurement_duration is None or cooldown_duration is None:
        raise TypeError("measure() needs a measurement_duration and a cooldown_duration, in seconds")
    settle_s = _optional("warmup_settle_duration", warmup_settle_duration)
    plan = {
        **_settings("measurement_duration", [measurement_duration], [cooldown_duration]),
        **_counts(1, 0, num_warmup_iterations),
    }
    trials = _calibrated(target_function, _one_of(zeus_monitor, session), plan, num_calibration_iterations)
    if settle_s is not None:
        plan["num_warmup_iterations"] = max(math.ceil(settle_s / plan["iteration_duration"]), 1)
    trials.run()
    return trial_of(trials.done[0])


def _one_of(zeus_monitor: _Meter, session: _Meter) -> Session | ZeusMonitor:
    given = [meter for meter in (zeus_monitor, session) if meter is not None]
    if len(given) != 1:
        raise TypeError("give one Session or ZeusMonitor, as the second argument or as session=")
    return given[0]


def _optional(name: str, value: float | None, may_be_zero: bool = True) -> float | None:
    return None if value is None else checked_number(name, value, may_be_zero)


def _seconds(name: str, values: _Range, may_be_zero: bool) -> list[float] | None:
    if values is None:
        return None
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise TypeError(f"{name}_search_range must be a list of seconds, such as [1, 2, 5], not {values!r}")
    return [checked_number(name, value, may_be_zero) for value in values]


def _settings(method: str, windows: _Range, cooldowns: _Range) -> dict[str, Any]:
    return {
        "method": method,
        "measurement_durations": _seconds("measurement_duration", windows, may_be_zero=False),
        "cooldown_durations": _seconds("cooldown_duration", cooldowns, may_be_zero=True),
    }


def _counts(
    trials: int, warmup_trials: int, warmup_calls: int, call_s: float | None = None
) -> dict[str, Any]:
    return {
        "num_trials": checked_count("num_trials", trials, 1),
        "num_warmup_trials": checked_count("num_warmup_trials", warmup_trials, 0),
        "num_warmup_iterations": checked_count("num_warmup_iterations", warmup_calls, 0),
        "iteration_duration": _optional("iteration_duration", call_s, may_be_zero=False),
    }


def _thresholds(joules: float, relative: float | None, bias: float) -> dict[str, Any]:
    joules = sys.float_info.max if joules == math.inf else joules  # JSON has no infinity.
    return {
        "trial_stddev_threshold": checked_number("trial_stddev_threshold", joules),
        "relative_threshold": _optional("relative_threshold", relative),
        "bias_threshold": checked_number("bias_threshold", bias),
    }


def _calibrated(work: Work, meter: Session | ZeusMonitor, plan: dict[str, Any], calls: int) -> Trials:
    must_calibrate = plan["iteration_duration"] is None
    calls = checked_count("num_calibration_iterations", calls, 1 if must_calibrate else 0)
    trials = Trials(work, meter, plan)
    if must_calibrate:
        plan["iteration_duration"] = trials.calibrate(plan["num_warmup_iterations"], calls)
    return trials


def _entries(report: dict[str, Any], trials: Trials) -> tuple[list[SweepResult], SweepResult | None]:
    entries = [entry_of(entry, trials.done) for entry in report["entries"]]
    return entries, None if report["best"] is None else entries[report["best"]]


def _sweeps(trials: Trials) -> list[SweepReport]:
    reports = []
    for report in trials.run():
        entries, best = _entries(report, trials)
        swept = report["method"]
        fixed = "cooldown_duration" if swept == "measurement_duration" else "measurement_duration"
        sweep_param = (swept, [getattr(entry, swept) for entry in entries])
        fixed_param = (fixed, getattr(entries[0], fixed))
        reports.append(SweepReport(sweep_param, fixed_param, entries, best, list(trials.warnings.values())))
        trials.tell(reports[-1])
    return reports
