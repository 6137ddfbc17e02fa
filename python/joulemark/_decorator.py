"""Wrapping each kind of function so that a phase covers its work, and it stays the same kind."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
if TYPE_CHECKING:
    NewPhase = Callable[[], AbstractContextManager[object]]


def in_phase(function: Function, new_phase: NewPhase) -> Function:
    if isinstance(function, (staticmethod, classmethod)):
        return cast(Function, type(function)(in_phase(function.__func__, new_phase)))
    if not callable(function):
        raise TypeError(f"a phase decorates a function, not {type(function).__name__}")
    # An object that is called, such as a web handler, is of the kind of its __call__.
    bodies = (function, type(function).__call__)
    wrap = next((wrap for is_kind, wrap in _KINDS if any(map(is_kind, bodies))), _around_call)
    # Copying the __dict__ of an object, such as a model, would leave stale copies of its attributes.
    updated = functools.WRAPPER_UPDATES if inspect.isroutine(function) else ()
    return cast(Function, functools.update_wrapper(wrap(function, new_phase), function, updated=updated))


def _around_call(function: Callable[..., Any], new_phase: NewPhase) -> Callable[..., Any]:
    def measured(*args: Any, **kwargs: Any) -> Any:
        with new_phase():
            return function(*args, **kwargs)

    return measured


def _around_coroutine(function: Callable[..., Any], new_phase: NewPhase) -> Callable[..., Any]:
    async def measured(*args: Any, **kwargs: Any) -> Any:
        with new_phase():
            return await function(*args, **kwargs)

    return measured


def _around_generator(function: Callable[..., Any], new_phase: NewPhase) -> Callable[..., Any]:
    def measured(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with new_phase():
            return (yield from function(*args, **kwargs))

    return measured


def _around_async_generator(function: Callable[..., Any], new_phase: NewPhase) -> Callable[..., Any]:
    async def measured(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        # There is no `yield from` here, so values and exceptions (GeneratorExit too) are relayed by hand.
        with new_phase():
            inner = function(*args, **kwargs)
            step = _first_step(inner)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except BaseException as thrown:
                    step = inner.athrow(thrown)

    return measured


def _first_step(inner: AsyncGenerator[Any, Any]) -> Any:
    """Starts a generator unseen by the event loop, which at shutdown would race its wrapper to close it."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


_KINDS: tuple[tuple[Callable[[Any], bool], Callable[..., Callable[..., Any]]], ...] = (
    (inspect.isasyncgenfunction, _around_async_generator),
    (inspect.iscoroutinefunction, _around_coroutine),
    (inspect.isgeneratorfunction, _around_generator),
)
