"""A small data-parallel loop for torchrun. Every rank prints, and none flushes."""

import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(32, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for epoch in range(2):
    for step in range(1, 6):
        loss = model(torch.randn(16, 32)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        time.sleep(0.15)
        print(f"[rank {dist.get_rank()}] epoch {epoch} step {step}/5 loss {loss.item():.4f}")
    time.sleep(0.4)
    print(f"[rank {dist.get_rank()}] validation loss {loss.item():.4f}")
dist.destroy_process_group()
