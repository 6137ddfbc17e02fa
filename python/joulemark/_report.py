"""Results and summaries as text for people."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

_HEADINGS = (
    "phase",
    "count",
    "total J",
    "+/- J",
    "mean J",
    "median J",
    "q1 J",
    "q3 J",
    "mean s",
    "J/unit",
    "",
)
_SOURCE_LABELS = {"estimated": "estimated", "mixed": "partly estimated"}


class Summary(dict[str, dict[str, "Any"]]):
    """`{name: summary}`, in order of first use. A plain dict, except that it prints as a table."""

    __module__ = "joulemark"

    def __repr__(self) -> str:
        if not self:
            return "no phases"
        rows = (_row(name, summary) for name, summary in self.items())
        return "\n".join([table(_HEADINGS, *rows), *self._warning_lines()])

    def _warning_lines(self) -> list[str]:
        names_by_warning: dict[str, list[str]] = {}
        for name, summary in self.items():
            for warning in summary["warnings"]:
                names_by_warning.setdefault(warning, []).append(_printable(name))
        return [f"warning ({', '.join(names)}): {warning}" for warning, names in names_by_warning.items()]


def table(*rows: Sequence[str]) -> str:
    """Names in the first column, remarks in the last, and figures between them."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]]).rstrip()
        for row in rows
    )


def describe(result: Mapping[str, Any]) -> str:
    """One result in a few words."""
    if result["energy_j"] is None:
        return "not measured"
    joules = _joules(result["energy_j"], result)
    text = f"{joules} +/- {_number(result['energy_err_j'], 2)} J in {_figure(result['duration_s'])} s"
    provisional = [] if result["final"] else ["provisional"]
    codes = [code for code in result["warning_codes"] if code != "estimated"]  # The label says that.
    return ", ".join([text, *_labels(result), *provisional, *codes])


def _row(name: str, summary: Mapping[str, Any]) -> tuple[str, ...]:
    each = summary["energy_j"] or {}
    return (
        _printable(name),
        str(summary["count"]),
        _joules(summary["total_energy_j"], summary),
        _number(summary["total_energy_err_j"], 2),
        *(_joules(each.get(key), summary) for key in ("mean", "median", "q1", "q3")),
        _figure((summary["duration_s"] or {}).get("mean")),
        _joules(summary["energy_per_unit_j"], summary),
        ", ".join(_labels(summary)),
    )


def _labels(figures: Mapping[str, Any]) -> list[str]:
    source = [_SOURCE_LABELS[figures["source"]]] if figures["source"] in _SOURCE_LABELS else []
    return source + (["partial"] if figures["partial"] else [])


def _joules(value: float | None, figures: Mapping[str, Any]) -> str:
    if value is not None and figures["source"] in _SOURCE_LABELS:
        return "~" + _number(value, 2)
    return _figure(value)


def _figure(value: float | None) -> str:
    """Three significant digits, or all the whole ones."""
    return f"{value:.0f}" if value is not None and value >= 100 else _number(value, 3)


def _number(value: float | None, digits: int) -> str:
    """`digits` significant digits, with no exponent."""
    if value is None:
        return "-"
    if value == 0:
        return "0"
    rounded = f"{value:.{digits - 1}e}"
    decimals = digits - 1 - int(rounded.partition("e")[2])
    return f"{float(rounded):.{max(decimals, 0)}f}"


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)
