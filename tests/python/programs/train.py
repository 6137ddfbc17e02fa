"""Usage: train.py SCENARIO... Trains for 20 steps in each, and writes what MLflow got to SCENARIO.json."""

import json
import os
import pickle
import sys
from pathlib import Path

import mlflow
import tiny_models

RANK = int(os.environ.get("RANK", "0"))
RANKS = int(os.environ.get("WORLD_SIZE", "1"))
STORE = Path("mlruns").resolve().as_uri()
os.environ["MLFLOW_TRACKING_URI"] = STORE


def huggingface(**options):
    import transformers

    from joulemark.huggingface import EnergyCallback

    callback = pickle.loads(pickle.dumps(EnergyCallback(**options)))
    args = tiny_models.training_arguments(
        report_to="mlflow", eval_strategy="steps", eval_steps=7, gradient_accumulation_steps=2
    )
    data = {"train_dataset": tiny_models.SAMPLES, "eval_dataset": tiny_models.SAMPLES[:2]}
    trainer = transformers.Trainer(tiny_models.language_model(), args, callbacks=[callback], **data)
    trainer.train()
    run = mlflow.last_active_run()
    assert not any("energy" in key for key in trainer.evaluate())
    mlflow.end_run()
    if RANK != 0:
        return None
    mlflow.flush_async_logging()
    history = [row["energy_per_step_j"] for row in trainer.state.log_history if "energy_per_step_j" in row]
    return run.info.run_id, callback, {"history": history}


def lightning(package="lightning.pytorch", **options):
    __import__(package)
    from joulemark.lightning import EnergyCallback

    pl = sys.modules[package]
    callback = pickle.loads(pickle.dumps(EnergyCallback(**options)))
    logger = pl.loggers.MLFlowLogger(tracking_uri=STORE)
    trainer = pl.Trainer(
        accelerator="cpu",
        devices=RANKS,
        strategy="ddp" if RANKS > 1 else "auto",
        max_steps=20,
        log_every_n_steps=5,
        accumulate_grad_batches=2,
        val_check_interval=14,
        num_sanity_val_steps=0,
        enable_progress_bar=False,
        logger=logger,
        callbacks=[callback],
    )
    trainer.fit(tiny_models.regression(pl), tiny_models.loader(128), tiny_models.loader(1))
    return logger.run_id, callback, {}


def run(scenario):
    framework, _, variant = scenario.partition("-")
    options = {
        "": {},
        "own": {"gpus": [RANK]},
        "unmetered": {"gpus": [], "devices": "gpu"},
        "estimated": {"gpus": [], "estimate": True},
        "oldname": {"package": "pytorch_lightning"},
    }[variant]
    trained = {"huggingface": huggingface, "lightning": lightning}[framework](**options)
    if RANK == 0:
        run_id, callback, facts = trained
        client = mlflow.MlflowClient(STORE)
        facts["logged"] = {
            key: sorted(
                ([m.step, m.value] for m in client.get_metric_history(run_id, key)), key=lambda m: m[0]
            )
            for key in client.get_run(run_id).data.metrics
        }
        facts["summary"] = callback.session and callback.session.summary()
        Path(f"{scenario}.json").write_text(json.dumps(facts | {"last": callback.metrics}))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        run(name)
