"""What `joulemark.compare` returns, and its table."""

from __future__ import annotations

import json
import os
from typing import Any

from joulemark._files import expand, write_whole
from joulemark._report import _figure, _number, table

_HEADINGS = ("function", "runs", "calls", "J/call", "spread", "s/call", "W", "change", "95% interval")


class Comparison(dict[str, Any]):
    """The JSON of `joulemark compare`, with batches for runs and calls for units. It prints as a table."""

    __module__ = "joulemark"

    @classmethod
    def of_block(cls, block: dict[str, Any], idle_w: object) -> Comparison:
        warnings = {key: block[key] for key in ("warnings", "warning_codes")}
        return cls(schema=1, idle_w=idle_w, blocks=[block], **warnings)

    @property
    def functions(self) -> dict[str, dict[str, Any]]:
        """Each function's figures, runs and `vs_baseline`, by name."""
        return {function["name"]: function for function in self["blocks"][0]["commands"]}

    @property
    def headline(self) -> str:
        """One line for each function but the baseline."""
        changes = [function["vs_baseline"] for function in self.functions.values()]
        return "\n".join(change["headline"] for change in changes if change is not None)

    @property
    def warnings(self) -> list[str]:
        return list(self["warnings"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as JSON. In the path, %h stands for the node's name and %r for the rank."""
        write_whole(expand(os.fsdecode(path)), json.dumps(self, indent=2).encode() + b"\n")

    def __repr__(self) -> str:
        has_idle = self["idle_w"] is not None
        headings = (*_HEADINGS, *["above idle J/call"] * has_idle, "")
        rows = table(headings, *(_row(function, has_idle) for function in self.functions.values()))
        return "\n".join([rows, self.headline, *(f"warning: {warning}" for warning in self.warnings)])


def _row(function: dict[str, Any], has_idle: bool) -> tuple[str, ...]:
    def median(key: str) -> str:
        value = (function[key] or {}).get("median")
        if value is not None and function["estimated"] and not key.endswith("_s"):
            return "~" + _number(value, 2)
        return _figure(value)

    spread = (function["energy_per_unit_j"] or {}).get("spread")
    return (
        function["name"],
        str(len(function["runs"])),
        str(function["runs"][0]["units"]),
        median("energy_per_unit_j"),
        "-" if spread is None or len(function["runs"]) < 2 else f"{spread:.1%}",
        median("duration_per_unit_s"),
        median("avg_w"),
        *_change(function["vs_baseline"]),
        *[median("above_idle_per_unit_j")] * has_idle,
        "estimated" if function["estimated"] else "",
    )


def _change(change: dict[str, Any] | None) -> tuple[str, str]:
    if change is None:
        return "baseline", ""
    percent, interval = change["energy_change_pct"], change["energy_change_ci_pct"]
    return (
        "-" if percent is None else f"{percent:+.1f}%",
        "-" if interval is None or None in interval else "{:+.1f}% to {:+.1f}%".format(*interval),
    )
