"""A Hugging Face Trainer on a tiny new model: twelve steps, with evaluation after every fourth."""

import sys
import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_positions=16, n_embd=16, n_layer=1, n_head=2))
# Long enough for the bars to draw every step.
model.register_forward_pre_hook(lambda *_: time.sleep(0.2))
rows = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(64, (48, 16))]
arguments = TrainingArguments(
    output_dir=sys.argv[1],
    max_steps=12,
    per_device_train_batch_size=4,
    per_device_eval_batch_size=4,
    logging_steps=2,
    eval_strategy="steps",
    eval_steps=4,
    save_strategy="no",
    report_to=[],
    use_cpu=True,
)
Trainer(model=model, args=arguments, train_dataset=rows, eval_dataset=rows[:16]).train()
