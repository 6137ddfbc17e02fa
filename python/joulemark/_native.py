"""libjoulemark through ctypes: its handles, its statuses and its JSON."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import byref, c_char_p, c_int64, c_uint64, c_void_p

from joulemark._errors import NoMeters, PhaseNotFound

# Importing typing would take longer than importing this whole package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

INVALID, NO_METERS, NO_MEMORY, IO, NOT_FOUND, CLOSED, FORKED = range(1, 8)


class Forked(RuntimeError):
    """The session belongs to the parent process. Never reaches the user."""


_EXCEPTIONS: dict[int, type[Exception]] = {
    INVALID: ValueError,
    NO_METERS: NoMeters,
    NO_MEMORY: MemoryError,
    IO: OSError,
    NOT_FOUND: PhaseNotFound,
    FORKED: Forked,
}

_PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libjoulemark.so")
try:
    _library = ctypes.CDLL(_PATH)
except OSError as cause:
    raise ImportError(
        f"joulemark cannot load its library ({cause}): install it with `pip install .`, "
        "or run `make` and put build/python on PYTHONPATH"
    ) from None

_library.jm_version.restype = c_char_p
_library.jm_last_error.restype = c_char_p
_library.jm_options_new.restype = c_void_p

# Marks never wait, so they keep the GIL: giving it up could cost a busy program a 5 ms switch interval.
# They have no argtypes, which would double their cost, so every argument must be bytes or a ctypes object.
_marks = ctypes.PyDLL(_PATH)
phase_begin: Callable[[Handle, bytes, object], int] = _marks.jm_phase_begin
phase_end: Callable[[Handle, c_uint64, ctypes.c_double], int] = _marks.jm_phase_end


def version() -> str:
    return str(_library.jm_version().decode())


def failure(status: int) -> Exception:
    """The exception for the call that has just failed on this thread."""
    return _EXCEPTIONS.get(status, RuntimeError)(_library.jm_last_error().decode(errors="replace"))


def parse(text: bytes) -> dict[str, Any]:
    import json

    document: dict[str, Any] = json.loads(text)
    return document


def _check(status: int) -> None:
    if status:
        raise failure(status)


def _json_of(function: Callable[[Any, object], int], owner: c_void_p | c_char_p) -> bytes:
    text = c_char_p()
    try:
        _check(function(owner, byref(text)))
        return text.value or b""
    finally:
        _library.jm_text_free(text)


def ask(entry: str, request: Mapping[str, object]) -> dict[str, Any]:
    """Calls one of the library's functions that take JSON and give JSON."""
    import json

    return parse(_json_of(getattr(_library, entry), c_char_p(json.dumps(request).encode())))


class Handle(c_void_p):
    """Owns a jm_session. Each call holds a reference, so no thread can see it freed under its feet.

    It is null only for a finalizer that runs after ours, in the same garbage cycle.
    """

    exiting = False
    link: str | None = None
    _owes_report = False

    def open(self, options: Mapping[str, bytes]) -> None:
        native = c_void_p(_library.jm_options_new())
        if not native:
            raise MemoryError
        try:
            for key, value in options.items():
                _check(_library.jm_options_set(native, key.encode(), value))
            _check(_library.jm_session_open(native, byref(self)))
            self._owes_report = "track" in options
        finally:
            _library.jm_options_free(native)

    def settle(self) -> None:
        _check(_library.jm_session_settle(self._alive()))

    def close(self) -> None:
        if self:
            _check(_library.jm_session_close(self))
            self._report_tracking()

    def _report_tracking(self) -> None:
        """Prints the link, once. A stderr that is closed must not fail the program."""
        if not self.__dict__.pop("_owes_report", False):
            return
        report = parse(_json_of(_library.jm_session_tracking_json, self))
        self.link = report["link"]
        try:
            sys.stderr.write("".join(f"joulemark: {message}\n" for message in report["messages"]))
        except (AttributeError, OSError, ValueError):
            return

    def status(self) -> dict[str, Any]:
        return parse(_json_of(_library.jm_session_status_json, self._alive()))

    def document(self) -> bytes:
        return _json_of(_library.jm_session_json, self._alive())

    def cut(self, kind: bytes) -> int:
        at_ns = c_int64()
        _check(_marks.jm_session_cut(self._alive(), kind, byref(at_ns)))
        return at_ns.value

    def result(self, phase: c_uint64) -> dict[str, Any]:
        return self._result(_library.jm_phase_result, phase)

    def between(self, from_ns: int, to_ns: int) -> dict[str, Any]:
        return self._result(_library.jm_session_between, c_int64(from_ns), c_int64(to_ns))

    def _result(self, function: Callable[..., int], *stretch: object) -> dict[str, Any]:
        result = c_void_p()
        try:
            _check(function(self._alive(), *stretch, byref(result)))
            return parse(_json_of(_library.jm_result_json, result))
        finally:
            _library.jm_result_free(result)

    def summary(self) -> dict[str, Any]:
        summary = c_void_p()
        try:
            _check(_library.jm_session_summary(self._alive(), byref(summary)))
            return parse(_json_of(_library.jm_summary_json, summary))
        finally:
            _library.jm_summary_free(summary)

    def _alive(self) -> Handle:
        if not self:
            raise RuntimeError("this session has been garbage-collected: keep a reference to it")
        return self

    def __del__(self) -> None:
        # At exit the session is closed already, and other finalizers may still want its figures.
        if self and not self.exiting:
            if self._owes_report and _library.jm_session_close(self) == 0:
                self._report_tracking()
            session, self.value = c_void_p(self.value), None
            _library.jm_session_free(session)
