"""Energy per step for Lightning: `Trainer(callbacks=[EnergyCallback()])`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from typing import Any

from joulemark._training import Metered

__all__ = ["EnergyCallback"]


def _callback_class() -> type:
    """Lightning comes under two names, and each trainer wants its own Callback: take those in use."""
    names = [name for name in ("lightning.pytorch", "pytorch_lightning") if name in sys.modules]
    if not names:
        only_old = not importlib.util.find_spec("lightning") and importlib.util.find_spec("pytorch_lightning")
        names = ["pytorch_lightning" if only_old else "lightning.pytorch"]
    return type("Callback", tuple(importlib.import_module(name).Callback for name in names), {})


_Callback: Any = _callback_class()


class EnergyCallback(Metered, _Callback):  # type: ignore[misc]
    """Sends energy to the trainer's loggers every `log_every_n_steps` optimizer steps, and at the end.

    `gpus`, `devices`, `estimate` and `sync` are as for `Session`. With no meter it says so once, and logs
    nothing.

    Attributes:
        metrics: The latest value of each metric.
        session: The `Session`, on a rank that measures.
    """

    _global_step = 0
    _logger_step = 0

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        self._global_step = trainer.global_step
        self._start(trainer.world_size, trainer.local_rank == 0)

    def on_train_batch_start(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        self._resume()

    def on_train_batch_end(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        if self._run is None or trainer.global_step == self._global_step:  # Still accumulating gradients.
            return
        self._global_step = trainer.global_step
        self._run.count_step()
        # The number under which Lightning logs this step's loss. global_step counts each optimizer apart.
        self._logger_step = getattr(
            trainer.fit_loop.epoch_loop, "_batches_that_stepped", self._global_step - 1
        )
        if trainer.log_every_n_steps and (self._logger_step + 1) % trainer.log_every_n_steps == 0:
            metrics = self._report()
            self._resume()
            self._send(trainer, metrics)

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        self._pause()

    def on_save_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: Any) -> None:
        self._pause()

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        self._send(trainer, self._report(last=True))

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._abandon()  # No report: the other ranks may never join it.

    def _send(self, trainer: Any, metrics: dict[str, float]) -> None:
        if metrics:
            for logger in trainer.loggers:
                logger.log_metrics(dict(metrics), step=self._logger_step)
