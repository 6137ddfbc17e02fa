"""Aligned text."""

from __future__ import annotations

from collections.abc import Sequence


def table(*rows: Sequence[str]) -> str:
    """Names in the first column, remarks in the last, and figures between them."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]]).rstrip()
        for row in rows
    )
