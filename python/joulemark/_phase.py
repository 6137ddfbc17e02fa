"""One measured stretch: a context manager, a decorator, and then a view of its result."""

from __future__ import annotations

from ctypes import byref, c_uint64

from joulemark._arguments import NO_UNITS, units_double
from joulemark._errors import PhaseNotFound
from joulemark._native import CLOSED, FORKED, Forked, failure, phase_begin, phase_end
from joulemark._report import describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from ctypes import c_double
    from typing import Any, SupportsFloat, TypeVar

    from joulemark._session import Session

    Function = TypeVar("Function", bound=Callable[..., Any])

_FIELDS: list[str] = []


def _field(key: str) -> Any:
    _FIELDS.append(key)
    return property(lambda phase: phase._result().get(key), doc=f"The result's {key}.")


class Phase:
    """A phase of a session. Get one from `Session.phase`, `Session.end` or `measure`.

    Reading a field never waits. Until `final` is true each read gives the best figure so far, and while the
    phase is open, the figure up to now. A figure that was not measured is None.
    """

    __slots__ = ("_id", "_kept", "_name", "_open", "_session", "_units")

    name: str = _field("name")
    host: str | None = _field("host")
    started_at: float | None = _field("started_at")
    duration_s: float | None = _field("duration_s")
    energy_j: float | None = _field("energy_j")
    energy_err_j: float | None = _field("energy_err_j")
    gpu_energy_j: float | None = _field("gpu_energy_j")
    cpu_energy_j: float | None = _field("cpu_energy_j")
    energy_per_unit_j: float | None = _field("energy_per_unit_j")
    avg_w: float | None = _field("avg_w")
    peak_w: float | None = _field("peak_w")
    samples: int | None = _field("samples")
    source: str | None = _field("source")
    devices: dict[str, float | None] = _field("devices")
    meters: list[dict[str, Any]] = _field("meters")
    uncounted: dict[str, float | None] = _field("uncounted")
    whole_machine: dict[str, Any] | None = _field("whole_machine")
    gpu: dict[str, Any] | None = _field("gpu")
    warnings: list[str] = _field("warnings")
    warning_codes: list[str] = _field("warning_codes")
    partial: bool = _field("partial")
    final: bool = _field("final")
    co2_g: float | None = _field("co2_g")
    co2_basis: str | None = _field("co2_basis")
    cost: float | None = _field("cost")
    pue: float | None = _field("pue")

    def __init__(self, session: Session, name: bytes, units: c_double) -> None:
        self._session = session
        self._name = name
        self._units = units
        self._id: c_uint64 | None = None  # It holds 0 where the session ignored the mark.
        self._open = False
        self._kept: tuple[int, dict[str, Any]] | None = None  # A final result, and the fit that gave it.

    @property
    def units(self) -> float | None:
        """The work done, such as tokens. Set it inside the block once it is known."""
        return self._units.value or None

    @units.setter
    def units(self, units: SupportsFloat | None) -> None:
        if self._id is not None and not self._open:
            raise RuntimeError("this phase has ended: set its units inside the block")
        self._units = NO_UNITS if units is None else units_double(units)

    def as_dict(self) -> dict[str, Any]:
        """Every field at one moment, as `Session.save` writes them."""
        from copy import deepcopy

        return deepcopy(self._result())

    # The two marks repeat a little of Session.begin and Session.end: a shared call would add a tenth to each.
    def __enter__(self) -> Phase:
        if self._open:
            raise RuntimeError("this phase is open already: call phase() again for one that overlaps it")
        session = self._session
        if session._wait is not None:
            session._wait()
        self._id = phase_id = c_uint64()
        self._kept = None
        status = phase_begin(session._handle, self._name, byref(phase_id)) if session._handle else CLOSED
        if status:
            session._refuse_begin(status)
        self._open = True
        return self

    def __exit__(self, kind: object, exception: object, traceback: object) -> None:
        session = self._session
        try:
            if session._wait is not None:
                session._wait()
        finally:
            self._open = False
            if self._id and session._handle:
                status = phase_end(session._handle, self._id, self._units)
                if status and status not in (CLOSED, FORKED):  # Closing has ended the phase for us.
                    raise failure(status)

    def __call__(self, function: Function) -> Function:
        """Makes each call of `function` a phase of its own."""
        from joulemark._decorator import in_phase

        return in_phase(function, lambda: Phase(self._session, self._name, self._units))

    def __repr__(self) -> str:
        name = self._name.decode()
        if self._id is None:
            return f"<Phase {name!r}: not begun>"
        try:
            return f"<Phase {name!r}: {describe(self._result())}>"
        except PhaseNotFound:
            return f"<Phase {name!r}: no longer kept>"

    def _result(self) -> dict[str, Any]:
        if self._id is None:
            raise RuntimeError("this phase has not begun: use it in a `with` statement")
        fit, kept = self._session._fit, self._kept
        if kept is not None and kept[0] == fit:
            return kept[1]
        try:
            result = self._session._handle.result(self._id) if self._id else self._unmeasured()
        except Forked:
            return kept[1] if kept is not None else self._unmeasured()
        except PhaseNotFound:
            if kept is not None:
                return kept[1]
            raise PhaseNotFound(
                f"this {self._name.decode()!r} phase is no longer kept on its own, as the session has had "
                "too many: read a phase soon after it ends, or use summary(), which still counts it"
            ) from None
        if result["final"]:
            self._kept = (fit, result)
        return result

    def _unmeasured(self) -> dict[str, Any]:
        code, reason = (
            ("exiting", "not measured: the program was exiting")
            if self._session._handle.exiting
            else ("forked", "not measured: the session belongs to the parent process")
        )
        return {
            **dict.fromkeys(_FIELDS),
            "name": self._name.decode(),
            "units": self.units,
            "devices": {},
            "uncounted": {},
            "meters": [],
            "partial": True,
            "final": False,
            "warnings": [reason],
            "warning_codes": [code],
        }
