"""Comparing Python functions: interleaved batches of calls, judged by the library as commands are."""

from __future__ import annotations

import contextlib
import math
import time
from collections import deque
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from joulemark import _native
from joulemark._comparison import Comparison
from joulemark._loops import Looper, Work, check_work, checked_count, checked_number
from joulemark._session import Session
from joulemark.monitor import ZeusMonitor

_BATCH_S = 0.5
# A card with only a power reading may average over a second, and so blur any two batches that fit in one.
_BATCH_S_FOR_AVERAGES = 1.25
_METHODS_OF_AVERAGES = ("power", "anchored_power")
_CALIBRATION_S = 0.1
# Each takes two cuts, and the library keeps 64.
_MOST_UNREAD = 24


def compare(
    functions: Mapping[str, Work],
    *,
    runs: int = 8,
    warmup: int = 1,
    batch_s: float | None = None,
    order: Literal["abab", "abba"] = "abab",
    baseline: str | None = None,
    subtract_idle: float | None = None,
    until_pct: float | None = None,
    max_runs: int = 100,
    session: Session | ZeusMonitor | None = None,
    **options: Any,
) -> Comparison:
    """Tells whether a call of one function uses less energy than a call of another.

    Each run is a batch of calls, with one wait for the GPU at its end. Every function is called unmeasured
    first, so that imports and compilation stay out.

    Args:
        functions: `{name: function}`, at least two. They take no arguments.
        runs, warmup: Measured and unmeasured rounds.
        batch_s: About how long a batch lasts. Default: 0.5, or 1.25 on a card with only a power reading.
        order: "abba" reverses every other round.
        baseline: The name that the others are held against. Default: the first.
        subtract_idle: Seconds for which to measure the idle machine first, for the energy above idle.
        until_pct: Go on after `runs`, up to `max_runs`, until each interval is within this many points.
        session: An open session to use. It gets no phases.
        options: Those of `Session`, where none is given.

    Raises:
        NoMeters: There is no meter, and `estimate` is false.
    """
    _check_functions(functions)
    if order not in ("abab", "abba"):
        raise ValueError(f'order must be "abab" or "abba", not {order!r}')
    if session is not None and options:
        raise TypeError(f"{', '.join(options)} would be for a new session: leave that or session out")
    runs, warmup = checked_count("runs", runs, 1), checked_count("warmup", warmup, 0)
    batch_s, subtract_idle = _positive("batch_s", batch_s), _positive("subtract_idle", subtract_idle)
    request = {
        "baseline": baseline,
        "until_pct": _positive("until_pct", until_pct),
        "max_runs": checked_count("max_runs", max_runs, 1),
    }
    _judge(request, {name: [] for name in functions})  # Refuses an unknown baseline before any work.

    with contextlib.ExitStack() as own:
        meter = own.enter_context(Session(**options)) if session is None else session
        rounds = _Rounds(Looper(meter), dict(functions), batch_s, reverses=order == "abba")
        request["idle_w"] = None if subtract_idle is None else rounds.idle_watts(subtract_idle)
        rounds.warm_up(warmup)
        for _ in range(runs):
            rounds.run()
        # Waiting for the meters would let the card rest before one function only, so it comes last.
        while not (
            _judge(request, rounds.results(final=False))["done"]
            and (block := _judge(request, rounds.results(final=True)))["done"]
        ):
            rounds.run()
    if rounds.may_blur:
        block["warning_codes"].append("blurred_batches")
        block["warnings"].append(
            "A card has only a power reading, which may average over a second; batches this short then look "
            f"more alike than they are. Use a batch_s of {_BATCH_S_FOR_AVERAGES} or more."
        )
    return Comparison.of_block(block, request["idle_w"])


def _check_functions(functions: Mapping[str, Work]) -> None:
    if not isinstance(functions, Mapping):
        raise TypeError(f'compare takes functions by name, as in {{"old": f, "new": g}}, not {functions!r}')
    if len(functions) < 2:
        raise ValueError(f"compare needs at least two functions, not {len(functions)}")
    for name, function in functions.items():
        if not isinstance(name, str):
            raise TypeError(f"a function's name must be a str, not {name!r}")
        if not name or not name.isprintable():
            raise ValueError(f"a function's name must be printable text, not {name!r}")
        check_work(function, repr(name))


def _positive(name: str, value: float | None) -> float | None:
    return None if value is None else checked_number(name, value, may_be_zero=False)


def _judge(request: Mapping[str, Any], runs: Mapping[str, list[dict[str, Any]]]) -> dict[str, Any]:
    commands = [{"name": name, "runs": results} for name, results in runs.items()]
    return _native.ask("jm_compare_json", {**request, "commands": commands, "units_are_calls": True})


class _Batch(NamedTuple):
    name: str
    calls: int
    from_ns: int
    to_ns: int


class _Rounds:
    """Batches follow each other without a pause, so that each starts on an equally busy card."""

    def __init__(
        self, looper: Looper, functions: dict[str, Work], batch_s: float | None, reverses: bool
    ) -> None:
        self._looper = looper
        self._functions = functions
        self._order = list(functions)
        self._reverses = reverses
        methods = {meter["method"] for meter in looper.handle.status()["meters"] if meter["counted"]}
        has_averages = not methods.isdisjoint(_METHODS_OF_AVERAGES)
        self._batch_s = batch_s or (_BATCH_S_FOR_AVERAGES if has_averages else _BATCH_S)
        self.may_blur = has_averages and self._batch_s < _BATCH_S_FOR_AVERAGES
        self._calls: dict[str, int] = {}
        self._read: list[dict[str, Any]] = []
        self._unread: deque[_Batch] = deque()

    def idle_watts(self, seconds: float) -> float | None:
        self._looper.wait_for_gpu()
        from_ns = self._looper.cut("other")
        time.sleep(seconds)
        to_ns = self._looper.cut("compare idle")
        watts: float | None = self._looper.final_result(from_ns, to_ns)["avg_w"]
        return watts

    def warm_up(self, rounds: int) -> None:
        """Learns how many calls fill each function's batch."""
        for name, function in self._functions.items():
            self._looper.run(function, 1)  # It may import or compile.
            calls = 1
            while (seconds := self._looper.run(function, calls)) < min(_CALIBRATION_S, self._batch_s):
                calls *= 2
            self._looper.cut("compare calibration")
            self._fit_batch(name, calls, seconds)
        for _ in range(rounds):
            for name in self._functions:
                batch = self._run_batch(name)
                self._fit_batch(name, batch.calls, (batch.to_ns - batch.from_ns) / 1e9)

    def run(self) -> None:
        for name in self._order:
            self._unread.append(self._run_batch(name))
            if len(self._unread) > _MOST_UNREAD:
                self._read.append(self._result(self._unread.popleft(), final=True))
        if self._reverses:
            self._order.reverse()

    def results(self, final: bool) -> dict[str, list[dict[str, Any]]]:
        if final:
            self._looper.handle.settle()
        results = [*self._read, *(self._result(batch, final=False) for batch in self._unread)]
        return {name: [result for result in results if result["name"] == name] for name in self._functions}

    def _fit_batch(self, name: str, calls: int, seconds: float) -> None:
        self._calls[name] = math.ceil(self._batch_s * calls / seconds)

    def _run_batch(self, name: str) -> _Batch:
        calls = self._calls[name]
        from_ns = self._looper.cut("compare gap")
        self._looper.run(self._functions[name], calls)
        return _Batch(name, calls, from_ns, self._looper.cut(f"compare batch {name[:200]}"))

    def _result(self, batch: _Batch, final: bool) -> dict[str, Any]:
        read = self._looper.final_result if final else self._looper.handle.between
        result = read(batch.from_ns, batch.to_ns)
        per_call_j = None if result["energy_j"] is None else result["energy_j"] / batch.calls
        return {**result, "name": batch.name, "units": batch.calls, "energy_per_unit_j": per_call_j}
