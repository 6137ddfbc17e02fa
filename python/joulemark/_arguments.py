"""Python values, checked and put in the form that the library takes."""

from __future__ import annotations

import os
from ctypes import c_double

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, SupportsFloat, SupportsIndex, Union

    Gpus = Union[Iterable[Union[SupportsIndex, str]], SupportsIndex, str, None]

NO_UNITS = c_double(0)
_TOO_MANY_UNITS = 1e100  # The library's limit. Checked here, before a phase is half ended.


def name_bytes(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a phase's name must be a str, not {type(name).__name__}")
    if "\0" in name:
        raise ValueError(f"a phase's name cannot hold a NUL character: {name!r}")
    return name.encode()


def units_double(units: SupportsFloat) -> c_double:
    try:
        checked = c_double(units)  # type: ignore[arg-type]  # ctypes takes anything with __float__
    except TypeError:
        raise TypeError(f"units must be a number, such as a count of tokens, not {units!r}") from None
    if not 0 <= checked.value < _TOO_MANY_UNITS:
        raise ValueError(f"units must be finite and not negative, not {units!r}")
    return checked


def gpu_list(gpus: Gpus) -> list[int | str] | None:
    """CUDA indices and UUIDs; None stands for every visible card."""
    if gpus is None or (isinstance(gpus, str) and gpus == "all"):
        return None
    if isinstance(gpus, str):
        return [_gpu(word.strip()) for word in gpus.split(",") if word.strip()]
    if hasattr(gpus, "__iter__"):
        return [_gpu(gpu) for gpu in gpus]
    return [_gpu(gpus)]


def _gpu(gpu: Any) -> int | str:
    if isinstance(gpu, str):
        return int(gpu) if gpu.isdecimal() else gpu
    if isinstance(gpu, bool) or not hasattr(gpu, "__index__"):
        raise TypeError(f"gpus takes CUDA indices or UUIDs, such as [0, 1], not {gpu!r}")
    return int(gpu.__index__())


def native_options(**options: object) -> dict[str, bytes]:
    """The options that were given, as text. The library judges their values."""
    texts = {}
    for key, value in options.items():
        if value is None:
            continue
        text = os.fsencode(value if isinstance(value, (bytes, os.PathLike)) else str(value))
        if b"\0" in text:
            raise ValueError(f"{key} cannot hold a NUL character: {value!r}")
        texts[key] = text
    return texts
