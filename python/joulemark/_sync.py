"""Waiting for queued GPU work, so that a mark falls where the work does.

Frameworks are looked up among the loaded modules: one that is not loaded has queued nothing.
"""

from __future__ import annotations

from sys import modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal, Union

    Sync = Union[Literal["torch", "jax", "cupy"], Callable[[], object], bool, None]


def waiter(sync: Sync, gpus: Sequence[int | str] | None) -> Callable[[], object] | None:
    """What to call before each mark, if anything."""
    if sync is False:
        return None
    if callable(sync):
        return sync
    framework = "torch" if sync is None or sync is True else sync
    if not isinstance(framework, str) or framework not in _WAITS:
        raise ValueError(f'sync must be "torch", "jax", "cupy", a function or False, not {sync!r}')
    wait_for = _WAITS[framework]
    indices = [gpu for gpu in gpus or () if isinstance(gpu, int)]
    if len(indices) < len(gpus or ()):
        indices = []  # A UUID could be any of CUDA's devices.

    def wait() -> None:
        if framework in modules:
            wait_for(modules[framework], indices)

    return wait


def _wait_for_torch(torch: Any, indices: Sequence[int]) -> None:
    try:
        cuda = torch.cuda
        if not cuda.is_initialized():
            return
    except AttributeError:  # Still being imported, or blocked with None.
        return
    # Synchronizing would abort the capture of a CUDA graph, during which nothing runs anyway.
    if hasattr(cuda, "is_current_stream_capturing") and cuda.is_current_stream_capturing() is True:
        return
    # Synchronizing a card that this process does not use would claim memory on it for a context.
    in_use = getattr(getattr(torch, "_C", None), "_cuda_hasPrimaryContext", None)
    if in_use is not None:
        indices = [index for index in indices or range(cuda.device_count()) if in_use(index)]
    elif not indices:
        cuda.synchronize()
    for index in indices:
        cuda.synchronize(index)


def _wait_for_jax(jax: Any, _indices: Sequence[int]) -> None:
    # JAX has no device-wide wait, but a device runs its work in order: queue a trifle, and wait for that.
    for trifle in [jax.device_put(0, device) + 1 for device in jax.local_devices()]:
        trifle.block_until_ready()


def _wait_for_cupy(cupy: Any, indices: Sequence[int]) -> None:
    for device in [cupy.cuda.Device(index) for index in indices] or [cupy.cuda.Device()]:
        device.synchronize()


_WAITS = {"torch": _wait_for_torch, "jax": _wait_for_jax, "cupy": _wait_for_cupy}
