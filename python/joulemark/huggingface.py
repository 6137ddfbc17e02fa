"""Energy per step for the Hugging Face Trainer: `Trainer(..., callbacks=[EnergyCallback()])`."""

from __future__ import annotations

import inspect
import logging
from typing import Any

from transformers.trainer_callback import CallbackHandler, DefaultFlowCallback, TrainerCallback

from joulemark._training import Metered

__all__ = ["EnergyCallback"]


class EnergyCallback(Metered, TrainerCallback):  # type: ignore[misc]
    """Adds energy to each training log, and so to the console, `log_history` and all of `report_to`.

    Add it on every rank. `gpus`, `devices`, `estimate` and `sync` are as for `Session`. With no meter it
    says so once, and logs nothing.

    Attributes:
        metrics: The latest value of each metric.
        session: The `Session`, on a rank that measures.
    """

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._move_ahead_of_loggers()
        self._start(args.world_size, state.is_local_process_zero)

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._resume()

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self._run is not None:
            self._run.count_step()
        self._follow(control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._follow(control)

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._follow(control)

    def on_prediction_step(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._pause()  # An evaluation that `control` did not announce, such as eval_on_start.

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._follow(control)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        # Every rank writes these two logs. Others may come from one rank, which must not wait for the rest.
        if logs is None or not ("loss" in logs or "train_runtime" in logs):
            return
        metrics = self._report(last="train_runtime" in logs)
        logs.update(metrics)
        if state.log_history:
            state.log_history[-1].update(metrics)
        self._follow(control)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._abandon()

    def _follow(self, control: Any) -> None:
        """Leaves out of the steps whatever the trainer is about to do instead of one."""
        if control.should_evaluate or control.should_save or control.should_training_stop:
            self._pause()
        else:
            self._resume()

    def _move_ahead_of_loggers(self) -> None:
        """The trainer puts its loggers before the user's callbacks, where they would miss what we add.

        It gives a callback no way to reach the list, so we take it from our caller. Moving back in the list
        does not disturb the loop that is running over it.
        """
        frame = inspect.currentframe()
        while frame is not None and not isinstance(frame.f_locals.get("self"), CallbackHandler):
            frame = frame.f_back
        callbacks = [] if frame is None else frame.f_locals["self"].callbacks
        if self not in callbacks:
            logging.getLogger("joulemark").warning(
                "joulemark: only loggers after EnergyCallback will get energy"
            )
            return
        # The flow callback stays first: it decides when to evaluate and save.
        place = 1 if isinstance(callbacks[0], DefaultFlowCallback) else 0
        callbacks.insert(place, callbacks.pop(callbacks.index(self)))
