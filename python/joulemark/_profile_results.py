"""What `joulemark.profile` returns, and its tables. A figure that was not measured is NaN."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from joulemark._report import _number, table

_HEADINGS = ("window s", "cooldown s", "trials", "J/iter", "std J", "std", "bias", "before C", "after C", "")


@dataclass
class TrialResult:
    """One measured window, in joules, seconds and degrees Celsius.

    Attributes:
        total_energy_err: Half-width of the 95% interval that the meters leave.
        cooldown_time: How long the cards really rested. Waiting for the meters can outlast a short cooldown.
    """

    energy_per_iter: float
    time_per_iter: float
    total_energy: float
    total_time: float
    iterations: int
    temperature_before: float
    temperature_after: float
    total_energy_err: float = math.nan
    cooldown_time: float = math.nan

    def __str__(self) -> str:
        return table(
            ("iterations", "J/iter", "+/- J", "s/iter", "total J", "total s", "before C", "after C", ""),
            (
                str(self.iterations),
                _digits(self.energy_per_iter, 4),
                _digits(self.total_energy_err / self.iterations, 2),
                *(_digits(value, 4) for value in (self.time_per_iter, self.total_energy, self.total_time)),
                _fixed(self.temperature_before, ".1f"),
                _fixed(self.temperature_after, ".1f"),
                "unmeasured" if math.isnan(self.total_energy) else "",
            ),
        )


@dataclass
class SweepResult:
    """The trials of one setting.

    Attributes:
        energy_mean, energy_std: Of the energy per iteration.
        is_valid: The spread is below the threshold. `is_stable` asks for more.
        relative_std, drift: Shares of the mean; the drift is from the first trial to the last.
        bias, bias_err: The share by which the mean is above the reference's, and two standard errors of it.
        verdict: "stable", or the first of "unmeasured", "too_few", "scattered", "biased", "drifting" and
            "unchecked" that applies.
    """

    measurement_duration: float
    cooldown_duration: float
    trials: list[TrialResult]
    energy_mean: float
    energy_std: float
    avg_temperature_before: float
    avg_temperature_after: float
    avg_total_time: float
    avg_total_energy: float
    is_valid: bool
    relative_std: float = math.nan
    bias: float = math.nan
    bias_err: float = math.nan
    drift: float = math.nan
    verdict: str = "unchecked"

    @property
    def is_stable(self) -> bool:
        """Valid, and neither biased nor drifting."""
        return self.verdict == "stable"

    def __str__(self) -> str:
        return table(_HEADINGS, _row(self, None))


@dataclass
class SweepReport:
    """One sweep, shortest first. Its last entry is the reference, and `best` its shortest stable one."""

    sweep_param: tuple[str, list[float]]
    fixed_param: tuple[str, float]
    entries: list[SweepResult]
    best: SweepResult | None = None
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        title = f"Sweep of {self.sweep_param[0]}, with {self.fixed_param[0]} = {self.fixed_param[1]:g} s"
        return _report_text(title, self, self.entries[-1] if self.entries else None)


class SweepPair(tuple[SweepReport, SweepReport]):
    """Both sweeps. A plain tuple would print every field of every trial in place of their tables."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self))


@dataclass
class SearchReport:
    """The settings that a search tried, in order, the reference first. `best` is None if none was stable."""

    entries: list[SweepResult]
    best: SweepResult | None
    elapsed_time: float
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return _report_text(f"Adaptive search, in {self.elapsed_time:.0f} s", self, self.entries[0])


def trial_of(fields: dict[str, Any]) -> TrialResult:
    known = _with_nan(fields)
    count = known["iterations"]
    return TrialResult(known["total_energy"] / count, known["total_time"] / count, **known)


def entry_of(fields: dict[str, Any], trials: list[dict[str, Any]]) -> SweepResult:
    known = _with_nan(fields)
    first, count = known.pop("first_trial"), known.pop("trial_count")
    return SweepResult(trials=[trial_of(trial) for trial in trials[first : first + count]], **known)


def _with_nan(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: math.nan if value is None else value for key, value in fields.items()}


def _report_text(title: str, report: SweepReport | SearchReport, reference: SweepResult | None) -> str:
    best = report.best
    outcome = "No setting was stable: try longer windows, more trials, or a relative_threshold such as 0.01."
    if best is not None:
        outcome = (
            f"Shortest stable: {best.measurement_duration:g} s after a cooldown of "
            f"{best.cooldown_duration:g} s, at {_digits(best.energy_mean, 4)} J an iteration."
        )
    rows = table(_HEADINGS, *(_row(entry, reference) for entry in report.entries))
    return "\n".join([title, rows, outcome, *(f"warning: {warning}" for warning in report.warnings)])


def _row(entry: SweepResult, reference: SweepResult | None) -> tuple[str, ...]:
    has_spread = len(entry.trials) > 1
    return (
        f"{entry.measurement_duration:g}",
        f"{entry.cooldown_duration:g}",
        str(len(entry.trials)),
        _digits(entry.energy_mean, 4),
        _digits(entry.energy_std, 2) if has_spread else "-",
        _fixed(entry.relative_std, ".2%") if has_spread else "-",
        "reference" if entry is reference else _fixed(entry.bias, "+.2%"),
        _fixed(entry.avg_temperature_before, ".1f"),
        _fixed(entry.avg_temperature_after, ".1f"),
        entry.verdict.replace("_", " "),
    )


def _digits(value: float, digits: int) -> str:
    return _number(None if math.isnan(value) else value, digits)


def _fixed(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)
