"""joulemark.compare on two 300 us functions that differ by 5%, on simulated fragile cards, in real time."""

import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/sim"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/python"))
from queued import Queue

from simulator import BUILD_DIR, Machine

sys.path.insert(0, str(BUILD_DIR / "python"))
import joulemark

BASELINE = (400, 300e-6)
TRUE_PCT = 5
SCENES = [
    ("power", "a fragile card", (420, 300e-6), {}),
    ("time", "a fragile card", (400, 315e-6), {}),
    ("power", "a fragile card with no sample ring", (420, 300e-6), {"ring": False}),
]


def bench(what, card, kernel, keys):
    with Machine("fragile", **keys) as machine:
        os.environ.update(machine.variables)
        queue = Queue()
        started = time.monotonic()
        comparison = joulemark.compare(
            {"a": queue.kernel(*BASELINE), "b": queue.kernel(*kernel)}, sync=queue.wait
        )
        seconds = time.monotonic() - started
    change = comparison.functions["b"]["vs_baseline"]
    is_met = (
        abs(change["energy_change_pct"] - TRUE_PCT) <= 1.5 and change["verdict"] == "more" and seconds < 30
    )
    print(
        f"Two 300 us functions that differ by 5% in {what}, on {card}",
        f"{change['energy_change_pct']:+.2f}%, p = {change['energy_p']:.1g}, in {seconds:.0f} s",
        f"truth: {TRUE_PCT:+.2f}%",
        "within 1.5 points, in under 30 s",
        "ok" if is_met else "MISS",
        sep="\t",
        flush=True,
    )


if __name__ == "__main__":
    for scene in SCENES:
        bench(*scene)
