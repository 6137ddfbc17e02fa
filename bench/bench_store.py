"""The run store and its outbox under hardship: every acknowledged run must be there, and only once."""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "sim")]

import tracking  # noqa: E402
from simulator import Machine  # noqa: E402


def report(work, faults, comparison, was_hard):
    lost, doubled = faults
    verdict = "ok" if was_hard and lost == doubled == 0 else "MISS"
    target = "none lost or doubled, and the store opens"
    print(f"store: {work}", f"{lost} lost, {doubled} doubled", comparison, target, verdict, sep="\t")


with Machine(gpus=0) as machine:
    saved = tracking.write_at_once(machine, 32, 10)
    faults = tracking.audit(machine, saved)
    report("32 writers at once, 10 runs each", faults, f"{len(saved)} acknowledged", len(saved) == 320)

with Machine(gpus=0) as machine:
    saved, caught = tracking.kill_during_writes(machine, 100)
    faults = tracking.audit(machine, saved)
    report("kill -9 of 100 writers", faults, f"{caught} died inside a transaction", caught > 0)

with Machine(gpus=0) as machine:
    saved, done = tracking.fill_disk(machine, 20)
    told = sum("was not saved" in outcome.stderr for outcome in done.values())
    faults = tracking.audit(machine, saved)
    comparison = f"{len(saved)} acknowledged, {told} told that they were not saved"
    report("a full disk (a limit on file size)", faults, comparison, 0 < told == len(done) - len(saved))

with Machine(gpus=0) as machine, tracking.Server(up=False) as server:
    saved = tracking.outlast_outage(machine, server, 32)
    faults = (len(set(saved.values()) - set(server.runs)), len(server.uploads) - len(server.runs))
    comparison = f"{len(server.uploads)} uploads for {len(saved)} runs"
    report("the server down for 32 runs, then 32 writers", faults, comparison, len(saved) == 64)
