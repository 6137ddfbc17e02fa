"""Sessions: their options, their marks, and their end at exit or in a forked child."""

from __future__ import annotations

import atexit
import os
import sys
from ctypes import byref, c_uint64
from weakref import WeakSet

from joulemark._arguments import NO_UNITS, gpu_list, name_bytes, native_options, units_double
from joulemark._errors import NoMeters, PhaseNotFound
from joulemark._files import expand, write_whole
from joulemark._native import CLOSED, FORKED, Forked, Handle, failure, phase_begin, phase_end
from joulemark._phase import Phase
from joulemark._report import Summary
from joulemark._sync import waiter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from ctypes import c_double
    from typing import Any, Literal, NoReturn, SupportsFloat, overload

    from joulemark._arguments import Gpus
    from joulemark._phase import Function
    from joulemark._sync import Sync

_open_sessions: WeakSet[Session] = WeakSet()


class Session:
    """Reads the meters in the background, and tells what each phase of the program used.

    Any thread may use it. It works with or without `with`, and its figures stay readable after it closes.

    Args:
        gpus: CUDA's indices, as the program sees them, or UUIDs. Default: every visible card.
        track: A project. The session is saved there as one run when it closes, or else at exit.
        name: A label for the session, and the name of that run. Default: "session".
        estimate: Add an estimate for a CPU that has no meter, instead of leaving it out.
        sync: Whose queued GPU work to wait for at each mark: "torch", "jax", "cupy", a function, or False.
            Default: PyTorch's, once the program has started CUDA through it.
        devices: "gpu" or "cpu" limits the total to that kind.
        interval: Seconds between readings, or text such as "100ms".
        country, co2_per_kwh, price_per_kwh, pue: For `co2_g` and `cost`.
        record: A file that gets every reading and mark.

    Raises:
        NoMeters: There is no meter, and `estimate` is false.
        OSError: `track` is given, and the store cannot be written.
    """

    def __init__(
        self,
        gpus: Gpus = None,
        track: str | None = None,
        name: str | None = None,
        estimate: bool = False,
        *,
        sync: Sync = None,
        devices: Literal["all", "gpu", "cpu"] | None = None,
        interval: float | str | None = None,
        country: str | None = None,
        co2_per_kwh: float | None = None,
        price_per_kwh: float | None = None,
        pue: float | None = None,
        record: str | os.PathLike[str] | None = None,
    ) -> None:
        if track is not None and not isinstance(track, str):
            raise TypeError(f"track must be a project's name, not {track!r}")
        if estimate not in (True, False, None):
            raise TypeError(f"estimate must be True or False, not {estimate!r}")
        cards = gpu_list(gpus)
        self.name = name
        self._wait = waiter(sync, cards)
        self._begun: dict[int, tuple[c_uint64, bytes, c_double]] = {}
        self._fit = 0  # Goes up whenever the library may have revised final results.
        self._closed = False
        self._handle = Handle()
        options = native_options(
            cuda_gpus=None if cards is None else ",".join(map(str, cards)),
            estimate="cpu" if estimate else None,
            devices=devices,
            interval=interval,
            country=country,
            co2_per_kwh=co2_per_kwh,
            price_per_kwh=price_per_kwh,
            pue=pue,
            record=None if record is None else expand(os.fsdecode(record)),
            track=track,
            name=None if track is None else name,
        )
        try:
            self._handle.open(options)
        except NoMeters as reason:
            if estimate or devices == "gpu":
                raise
            raise NoMeters(f"{reason} (estimate=True gives an estimate from CPU time)") from None
        _open_sessions.add(self)
        if track is not None:
            _close_with_worker()

    @property
    def link(self) -> str | None:
        """Where to see the tracked run, once the session has closed and saved it."""
        return self._handle.link

    if TYPE_CHECKING:

        @overload
        def phase(self, name: str, units: SupportsFloat | None = None) -> Phase: ...
        @overload
        def phase(self, name: Function) -> Function: ...

    def phase(self, name: str | Callable[..., Any], units: SupportsFloat | None = None) -> Any:
        """A phase, for a `with` statement or as a decorator. A bare `@s.phase` takes the function's name.

        `units` is the work that it does, such as tokens. It can also be set inside the block.
        """
        if callable(name):
            return self.phase(getattr(name, "__name__", type(name).__name__), units)(name)
        return Phase(self, name_bytes(name), NO_UNITS if units is None else units_double(units))

    def begin(self, name: str, units: SupportsFloat | None = None) -> int:
        """Begins a phase, and returns the id for `end`. Phases may nest and overlap."""
        encoded = name_bytes(name)
        work = NO_UNITS if units is None else units_double(units)
        if self._wait is not None:
            self._wait()
        native_id = c_uint64()
        status = phase_begin(self._handle, encoded, byref(native_id)) if self._handle else CLOSED
        if status:
            self._refuse_begin(status)
        phase_id = native_id.value or -id(native_id)  # An ignored mark needs an id of its own too.
        self._begun[phase_id] = (native_id, encoded, work)
        return phase_id

    def end(self, phase_id: int, units: SupportsFloat | None = None) -> Phase:
        """Ends a phase, on any thread. `units` replaces those given to `begin`."""
        work = None if units is None else units_double(units)
        try:
            native_id, name, first_work = self._begun.pop(phase_id)
        except KeyError:
            raise PhaseNotFound(
                f"no open phase has the id {phase_id!r}: end() takes an id from begin(), once"
            ) from None
        phase = Phase(self, name, first_work if work is None else work)
        phase._id = native_id
        phase.__exit__(None, None, None)
        return phase

    def summary(self) -> Summary:
        """`{name: summary}` of the phases that have ended. Waits for the meters, 2 s at most."""
        try:
            return Summary(self._handle.summary())
        except Forked:
            return Summary()
        finally:
            self._fit += 1

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the phases and their summary as JSON. Waits for the meters, 2 s at most.

        In the path, %h stands for the node's name and %r for the rank. If writing fails, an older file is
        left as it was, and so is the session. A forked child writes nothing.
        """
        target = expand(os.fsdecode(path))
        try:
            document = self._handle.document()
        except Forked:
            return
        finally:
            self._fit += 1
        write_whole(target, document.rstrip() + b"\n")

    def close(self) -> None:
        """Ends open phases and stops reading. Waits for the meters, 2 s at most. May be repeated."""
        wait, self._wait = self._wait, None
        try:
            if wait is not None and self._begun:
                wait()
        finally:
            self._stop()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, kind: object, exception: object, traceback: object) -> None:
        self.close()

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        try:
            status = self._handle.status()
        except Forked:
            return f"<Session{name} of the parent process>"
        meters = ", ".join(meter["name"] for meter in status["meters"] if meter["counted"])
        return f"<Session{name} ({'closed' if self._closed else 'open'}, {status['source']}): {meters}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Session cannot be pickled or copied: open one in each process that measures")

    def _stop(self) -> None:
        self._closed = True
        try:
            # The library would end these too, but it does not know their units.
            for native_id, _, work in list(self._begun.values()):
                if work and native_id and self._handle:
                    phase_end(self._handle, native_id, work)
            self._handle.close()
        except Forked:
            pass
        finally:
            self._fit += 1
            _open_sessions.discard(self)

    def _refuse_begin(self, status: int) -> None:
        """Raises, except where the program is not at fault: in a forked child, and during exit."""
        if status == FORKED or (status == CLOSED and self._handle.exiting):
            return
        if status == CLOSED:
            raise RuntimeError("this session is closed: open a new one for more phases")
        raise failure(status)


class _LonePhase(Phase):
    """A phase that closes its session when it ends."""

    __slots__ = ()

    def __exit__(self, kind: object, exception: object, traceback: object) -> None:
        try:
            super().__exit__(kind, exception, traceback)
        finally:
            self._session.close()

    def __call__(self, function: Function) -> NoReturn:
        raise TypeError("measure() is for a `with` statement: decorate with the phase() of a Session")


def measure(name: str = "measure", units: SupportsFloat | None = None, **options: Any) -> Phase:
    """Measures one `with` block in a session of its own, and leaves a final figure.

    `options` are those of `Session`.

    Raises:
        NoMeters: There is no meter, and `estimate` is false.
    """
    encoded = name_bytes(name)
    work = NO_UNITS if units is None else units_double(units)
    options.setdefault("name", name)
    return _LonePhase(Session(**options), encoded, work)


def _close_at_exit() -> None:
    """Stops the library's threads before the driver is torn down, and completes recordings."""
    Handle.exiting = True
    for session in list(_open_sessions):
        session._wait = None
        try:
            session._stop()
        except OSError as error:  # A recording that could not be written. The other sessions must still end.
            print(f"joulemark: {error}", file=sys.stderr)


def _close_with_worker() -> None:
    """A process that multiprocessing has forked ends without running atexit's functions."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.parent_process() is not None:
        from multiprocessing.util import Finalize

        Finalize(None, _close_at_exit, exitpriority=0)


def _disown_in_child() -> None:
    """A child's marks are ignored, and touching its parent's CUDA context would fail."""
    for session in _open_sessions:
        session._wait = None
    _open_sessions.clear()


atexit.register(_close_at_exit)
os.register_at_fork(after_in_child=_disown_in_child)
