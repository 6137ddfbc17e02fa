"""Calling a function in a loop, between waits for the GPU: what `profile` and `compare` share."""

from __future__ import annotations

import math
import numbers
import operator
import time
from collections.abc import Callable
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from itertools import repeat
from typing import Any

from joulemark._session import Session
from joulemark.monitor import ZeusMonitor

Work = Callable[[], object]


class Looper:
    """Marks loops with cuts, so that they leave no phase in the user's session."""

    def __init__(self, meter: Session | ZeusMonitor) -> None:
        if not isinstance(meter, (Session, ZeusMonitor)):
            kind = f"{type(meter).__module__}.{type(meter).__name__}"
            raise TypeError(f"expected a joulemark.Session or a joulemark.monitor.ZeusMonitor, not a {kind}")
        self.handle = (meter if isinstance(meter, Session) else meter.session)._handle
        self._wait = meter._wait
        self.cut("other")  # A closed session is refused here, before any work.

    def run(self, work: Work, calls: int) -> float:
        """Returns the seconds until the GPU has done them all."""
        start = time.perf_counter()
        for _ in repeat(None, calls):
            work()
        self.wait_for_gpu()
        return time.perf_counter() - start

    def wait_for_gpu(self) -> None:
        if self._wait is not None:
            self._wait()

    def cut(self, kind: str) -> int:
        """Ends a stretch of that kind, and returns the instant."""
        return self.handle.cut(kind.encode())

    def final_result(self, from_ns: int, to_ns: int) -> dict[str, Any]:
        """The stretch between two cuts. It waits for the meters only if they have yet to cover it."""
        result = self.handle.between(from_ns, to_ns)
        if result["final"]:
            return result
        self.handle.settle()
        return self.handle.between(from_ns, to_ns)


def check_work(work: object, what: str) -> None:
    if not callable(work):
        raise TypeError(f"{what} must be a function of no arguments, not {type(work).__name__}")
    if iscoroutinefunction(work) or isgeneratorfunction(work) or isasyncgenfunction(work):
        raise TypeError(f"calling {what} would not run its body: wrap it in a function that does")


def checked_count(name: str, value: Any, least: int) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if count < least:
        raise ValueError(f"{name} must be {least} or more, not {count}")
    return count


def checked_number(name: str, value: Any, may_be_zero: bool = True) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number) or number < 0 or (number == 0 and not may_be_zero):
        raise ValueError(
            f"{name} must be finite and {'0 or more' if may_be_zero else 'above 0'}, not {value!r}"
        )
    return number
