"""One of two ranks. Rank 0 draws 300 W for 4 ms an iteration, and rank 1 draws 500 W for 8 ms."""

import dataclasses
import json
import sys

import torch.distributed
from queued import Queue

import joulemark
from joulemark import profile
from joulemark.monitor import ZeusMonitor

rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", f"file://{sys.argv[2]}", rank=rank, world_size=2)
queue = Queue(gpu=rank)
kernel = queue.kernel(*[(300, 0.004), (500, 0.008)][rank])
facts = {}
for cards, gpus in (("own", [rank]), ("both", None)):
    with joulemark.Session(gpus, sync=queue.wait) as session:
        report = profile.profile_measurement_duration(kernel, session, [0.6], 0.1, 3, 0, 0.01, 2, 25)
    facts[cards] = dataclasses.asdict(report.entries[0])
try:
    profile.measure(kernel, ZeusMonitor([rank]), 0.1 + rank, 0)
except ValueError as error:
    facts["refusal"] = str(error)
print("\n" + json.dumps(facts))  # Gloo prints too.
torch.distributed.destroy_process_group()
