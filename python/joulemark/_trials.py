"""Runs the trials that the library's plan asks for, on every rank in step, with each card counted once."""

from __future__ import annotations

import logging
import math
import os
import time
import warnings
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from joulemark import _native
from joulemark._errors import NoMeters
from joulemark._loops import Looper, Work, check_work
from joulemark._ranks import Offer, gather, node, process_group, share_out
from joulemark._session import Session
from joulemark.monitor import ZeusMonitor

log = logging.getLogger("joulemark.profile")
# Each takes three cuts, and the library keeps 64.
_MOST_UNREAD = 16


class _Window(NamedTuple):
    from_ns: int
    to_ns: int
    iterations: int
    cooled_s: float


class _Share(NamedTuple):
    """One rank's part of a trial."""

    cards: list[dict[str, Any]]
    is_whole: bool
    seconds: float
    cooled_s: float
    warnings: dict[str, str]


class Trials:
    """Every rank must create it with the same plan, and then make the same calls."""

    def __init__(self, work: Work, meter: Session | ZeusMonitor, plan: dict[str, Any]) -> None:
        check_work(work, "target_function")
        self.plan = plan
        self.done: list[dict[str, Any]] = []
        self.warnings: dict[str, str] = {}
        self._unread: deque[_Window] = deque()
        self._ask(iteration_duration=plan.get("iteration_duration") or 1.0)  # Refuses a bad plan at once.
        self._work = work
        self._looper = Looper(meter)
        self._group = process_group()
        self._rank = 0 if self._group is None else self._group.get_rank()
        self._share_cards()
        self._idle_since = time.monotonic()

    def calibrate(self, warmup_calls: int, calls: int) -> float:
        """The slowest rank's seconds an iteration."""
        self._looper.run(self._work, warmup_calls)
        seconds = self._looper.run(self._work, calls) / calls
        self._looper.cut("profile calibration")
        self._idle_since = time.monotonic()
        return max(gather(self._group, seconds))

    def run(self) -> list[dict[str, Any]]:
        """Follows the plan to its end, and returns the library's reports."""
        # Waiting for the meters can outlast a short cooldown, so a sweep, which needs no figures to go on,
        # reads them later.
        most_unread = 0 if self.plan["method"] == "adaptive" else _MOST_UNREAD
        reply = self._ask()
        while (order := reply["next"]) is not None:
            left = "" if reply["time_left_s"] is None else f"; {reply['time_left_s']:.0f} s left"
            number = len(self.done) + len(self._unread) + 1
            self.tell(
                f"trial {number}: {order['cooldown_duration']:g} s of cooldown, "
                f"then {order['measurement_duration']:g} s measured{left}"
            )
            self._unread.append(self._run_trial(order))
            self._read_down_to(most_unread)
            reply = self._ask()
        self._read_down_to(0)
        reply = self._ask()
        self._pass_on(dict(zip(reply["warning_codes"], reply["warnings"])))
        return list(reply["reports"])

    def tell(self, news: object) -> None:
        if self._rank == 0:
            log.info("%s", news)

    def _ask(self, **changes: object) -> dict[str, Any]:
        unread = [{"iterations": window.iterations, "total_time": 0} for window in self._unread]
        return _native.ask("jm_profile_json", {**self.plan, "trials": self.done + unread, **changes})

    def _meet(self) -> None:
        gather(self._group, None)

    def _share_cards(self) -> None:
        meters = self._looper.handle.status()["meters"]
        cards = [meter["id"] for meter in meters if meter["counted"] and meter["kind"] == "gpu"]
        offer = Offer(node(), os.getpid(), os.getppid(), cards, [], None)
        offers, plans = zip(*gather(self._group, (offer, self.plan)))
        if any(plan != self.plan for plan in plans):
            raise ValueError(
                "the ranks were given different durations, counts or thresholds: give all the same"
            )
        shares = share_out(list(offers))
        if not any(shares):
            raise NoMeters("profiling measures GPUs, and this session has none: `joulemark doctor` says why")
        self._owned = shares[self._rank]
        # A rank that measures a card on which others work must keep its window open for them.
        self._windows_coincide = any(
            not share or len(share) < len(offer.meters) for offer, share in zip(offers, shares)
        )

    def _run_trial(self, order: dict[str, Any]) -> _Window:
        time.sleep(max(self._idle_since + order["cooldown_duration"] - time.monotonic(), 0))
        self._meet()
        cooled_s = time.monotonic() - self._idle_since
        self._looper.cut("profile cooldown")
        from_ns = self._run_stretch("profile warm-up", order["warmup_iterations"])
        to_ns = self._run_stretch("profile window", order["iterations"])
        self._idle_since = time.monotonic()
        return _Window(from_ns, to_ns, order["iterations"], cooled_s)

    def _read_down_to(self, count: int) -> None:
        while len(self._unread) > count:
            window = self._unread.popleft()
            self.done.append(self._combine(gather(self._group, self._share_of(window)), window.iterations))

    def _share_of(self, window: _Window) -> _Share:
        result = self._looper.final_result(window.from_ns, window.to_ns)
        cards = [meter for meter in result["meters"] if meter["id"] in self._owned]
        # The CPU's troubles are nothing to us.
        doubts = {
            code: warning
            for code, warning in zip(result["warning_codes"], result["warnings"])
            if not code.startswith(("rapl_", "estimated")) and not warning.startswith(("CPU", "DRAM"))
        }
        if self._group is not None:
            doubts.pop("device_shared", None)  # Ranks that see the same card count it once between them.
        is_whole = len(cards) == len(self._owned) and not any(card["partial"] for card in cards)
        return _Share(cards, is_whole, result["duration_s"], window.cooled_s, doubts)

    def _run_stretch(self, kind: str, calls: int) -> int:
        self._looper.run(self._work, calls)
        if self._windows_coincide:
            self._meet()
        return self._looper.cut(kind)

    def _combine(self, shares: list[_Share], iterations: int) -> dict[str, Any]:
        for share in shares:
            self._pass_on(share.warnings)
        cards = [card for share in shares for card in share.cards]
        health = [card["gpu"] for card in cards if card["gpu"]]
        is_whole = all(share.is_whole for share in shares)
        return {
            "total_energy": sum(card["energy_j"] for card in cards) if is_whole else None,
            "total_energy_err": math.hypot(*(card["energy_err_j"] for card in cards)) if is_whole else None,
            "total_time": max(share.seconds for share in shares),
            "iterations": iterations,
            "temperature_before": _mean(card["temp_start_c"] for card in health),
            "temperature_after": _mean(card["temp_end_c"] for card in health),
            "cooldown_time": min(share.cooled_s for share in shares),
        }

    def _pass_on(self, doubts: dict[str, str]) -> None:
        for code, warning in doubts.items():
            if code not in self.warnings:
                self.warnings[code] = warning
                if self._rank == 0:
                    warnings.warn(f"joulemark.profile: {warning}", RuntimeWarning, stacklevel=1)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
