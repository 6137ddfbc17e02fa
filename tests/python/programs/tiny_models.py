"""Tiny real models whose steps take a known time, so that a steady card gives each a known energy."""

import time

import torch

STEP_S = 0.05
VALIDATION_S = 1.0
SAMPLES = [{"input_ids": torch.arange(8), "labels": torch.arange(8)}] * 64


def language_model():
    import transformers

    config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    model = transformers.GPT2LMHeadModel(config)
    model.register_forward_hook(lambda module, *_: time.sleep(STEP_S if module.training else VALIDATION_S))
    return model


def training_arguments(**changes):
    import transformers

    quiet = {"save_strategy": "no", "report_to": "none", "disable_tqdm": True, "use_cpu": True}
    small = {"max_steps": 20, "logging_steps": 5, "per_device_train_batch_size": 2}
    return transformers.TrainingArguments("output", **(quiet | small | changes))


def regression(lightning):
    class Regression(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch, _index):
            time.sleep(STEP_S)
            loss = self.layer(batch).square().mean()
            self.log("loss", loss)
            return loss

        def validation_step(self, _batch, _index):
            time.sleep(VALIDATION_S)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01)

    return Regression()


def loader(batches=64):
    return torch.utils.data.DataLoader(torch.ones(2 * batches, 4), batch_size=2)
