"""What the Hugging Face and Lightning callbacks share: windows of steps, and each meter once across ranks.

The steps between two logs are one phase, or several where validation or a checkpoint came between them.
So a step costs no mark and no wait for the GPU.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from joulemark._arguments import gpu_list
from joulemark._phase import Phase
from joulemark._ranks import Offer, gather, node, process_group, share_out
from joulemark._session import Session
from joulemark._sync import waiter

if TYPE_CHECKING:
    from joulemark._arguments import Gpus
    from joulemark._sync import Sync

_log = logging.getLogger("joulemark")


@dataclass
class Tally:
    """Some meters' energy over some time. Error bars add up in full, as their errors may be related."""

    joules: float = 0.0
    error_j: float = 0.0
    seconds: float = 0.0
    flags: set[str] = field(default_factory=set)

    @classmethod
    def of_phases(cls, results: Iterable[dict[str, Any]], owned: set[str]) -> Tally:
        tally = cls()
        for result in results:
            meters = [m for m in result["meters"] if m["id"] in owned and m["energy_j"] is not None]
            tally.joules += sum(meter["energy_j"] for meter in meters)
            tally.error_j += sum(meter["energy_err_j"] or 0.0 for meter in meters)
            tally.seconds += result["duration_s"]
            flags = {
                "measured": bool(meters),
                "provisional": not result["final"],
                "partial": result["partial"] or len(meters) < len(owned),
                "estimated": result["source"] != "measured",
            }
            tally.flags.update(flag for flag, holds in flags.items() if holds)
        return tally

    @classmethod
    def of_ranks(cls, tallies: Iterable[Tally]) -> Tally:
        total = cls()
        for tally in tallies:
            total.joules += tally.joules
            total.error_j += tally.error_j
            total.seconds = max(total.seconds, tally.seconds)
            total.flags |= tally.flags
        return total


class Run:
    """One training run on one rank. Every rank must create it, and call `report`, at the same steps."""

    def __init__(self, options: dict[str, Any], ranks: int, is_first_on_node: bool) -> None:
        self.session: Session | None = None
        self._whole: Phase | None = None
        self._stretch: Phase | None = None
        self._stretches: list[Phase] = []
        self._steps = 0
        self._warned: set[str] = set()

        self._group = process_group() if ranks > 1 else None
        rank = 0 if self._group is None else self._group.get_rank()
        # With no group to agree through, the node's first rank measures for all.
        offers = gather(self._group, self._open(options, wanted=self._group is not None or is_first_on_node))
        shares = share_out(offers)
        self._owned = shares[rank]
        self._is_spread = any(shares[1:])
        metered_nodes = {offer.node for offer, share in zip(offers, shares) if share}
        self._is_partial = any(offer.node not in metered_nodes for offer in offers)
        for offer in offers:
            if offer.problem is not None and rank == 0:
                self._warn(offer.problem, f"training goes on unmeasured: {offer.problem}")
        if not self._owned:
            self.close()
            self.session = None
        self._whole = self._begin("train")
        self.resume()

    def resume(self) -> None:
        """From here on the time belongs to the steps."""
        if self._stretch is None and self._whole is not None:
            self._stretch = self._begin("steps")

    def count_step(self) -> None:
        self._steps += 1
        if self._stretch is not None:
            self._stretch.units = (self._stretch.units or 0) + 1

    def pause(self) -> None:
        """From here on the time belongs to something else, such as validation."""
        stretch, self._stretch = self._stretch, None
        if stretch is not None:
            self._stretches.append(stretch)
            self._end(stretch)

    def report(self, last: bool = False) -> dict[str, float]:
        """Pauses, and gives the metrics since the previous report. Only the last one waits for the meters."""
        self.pause()
        whole = self._whole
        if last:
            self.close()
        steps, self._steps = self._steps, 0
        stretches, self._stretches = self._stretches, []
        mine = (self._tally(stretches), self._tally([whole] if whole else []))
        if self._is_partial:
            mine[1].flags.add("partial")
        ranks = gather(self._group, mine) if self._is_spread else [mine]
        window, total = (Tally.of_ranks(tallies) for tallies in zip(*ranks))
        return _metrics(window, steps, total)

    def close(self) -> None:
        self.pause()
        whole, self._whole = self._whole, None
        if whole is not None:
            self._end(whole)
        if self.session is not None:
            self.session.close()

    def _open(self, options: dict[str, Any], wanted: bool) -> Offer:
        meters, problem = [], None
        try:
            if wanted:
                self.session = Session(**options)
                meters = [meter for meter in self.session._handle.status()["meters"] if meter["counted"]]
        except Exception as reason:
            problem = str(reason)
        estimates = [meter["id"] for meter in meters if meter["id"].startswith("estimate:")]
        measured = [meter["id"] for meter in meters if meter["id"] not in estimates]
        return Offer(node(), os.getpid(), os.getppid(), measured, estimates, problem)

    def _begin(self, name: str) -> Phase | None:
        try:
            return None if self.session is None else self.session.phase(name).__enter__()
        except Exception as reason:
            self._warn("begin", f"training goes on unmeasured: {reason}")
            self._is_partial = True
            return None

    def _end(self, phase: Phase) -> None:
        try:
            phase.__exit__(None, None, None)
        except Exception as reason:
            self._warn("end", f"could not wait for the GPU: {reason}")

    def _tally(self, phases: list[Phase]) -> Tally:
        try:
            results = [phase._result() for phase in phases]
        except Exception as reason:
            self._warn("read", f"some steps went unmeasured: {reason}")
            return Tally(flags={"partial"})
        for result in results:
            for code, warning in zip(result["warning_codes"], result["warnings"]):
                # Ranks that see the same card count it once between them.
                if code != "device_shared" or self._group is None:
                    self._warn(code, warning)
        return Tally.of_phases(results, self._owned)

    def _warn(self, key: str, message: str) -> None:
        """Through logging, as a program may have turned Python's warnings into errors."""
        if key not in self._warned:
            self._warned.add(key)
            _log.warning("joulemark: %s", message)


def _metrics(window: Tally, steps: int, total: Tally) -> dict[str, float]:
    if "measured" not in total.flags:
        return {}
    metrics = {}
    if steps and "measured" in window.flags:
        metrics["energy_per_step_j"] = window.joules / steps
        metrics["energy_per_step_err_j"] = window.error_j / steps
        metrics["energy_avg_w"] = window.joules / window.seconds
    flags = window.flags | total.flags
    metrics["energy_total_j"] = total.joules
    metrics["energy_total_err_j"] = total.error_j
    metrics["energy_final"] = float("provisional" not in flags)
    metrics.update({f"energy_{flag}": 1.0 for flag in ("estimated", "partial") if flag in flags})
    return metrics


class Metered:
    """The arguments and attributes of both callbacks."""

    def __init__(
        self,
        gpus: Gpus = None,
        *,
        devices: Literal["all", "gpu", "cpu"] | None = None,
        estimate: bool = False,
        sync: Sync = None,
    ) -> None:
        cards = gpu_list(gpus)
        waiter(sync, cards)  # Refuses a bad value now, rather than when training starts.
        self._options = {"gpus": cards, "devices": devices, "estimate": estimate, "sync": sync}
        self._run: Run | None = None
        self.session: Session | None = None
        self.metrics: dict[str, float] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Launchers that spawn ranks pickle their callbacks."""
        return {**vars(self), "_run": None, "session": None}

    def _start(self, ranks: int, is_first_on_node: bool) -> None:
        self._abandon()
        self._run = Run(self._options, ranks, is_first_on_node)
        self.session = self._run.session
        self.metrics = {}

    def _report(self, last: bool = False) -> dict[str, float]:
        if self._run is None:
            return {}
        metrics = self._run.report(last)
        self.metrics.update(metrics)
        if last:
            self._run = None
        return metrics

    def _pause(self) -> None:
        if self._run is not None:
            self._run.pause()

    def _resume(self) -> None:
        if self._run is not None:
            self._run.resume()

    def _abandon(self) -> None:
        run, self._run = self._run, None
        if run is not None:
            run.close()
