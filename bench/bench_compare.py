"""`joulemark compare` on the simulator, in real time."""

import json
import shlex
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/sim"))

from simulator import BUILD_DIR, Machine, simload

COMMANDS = [shlex.join(simload(f"{watts}:0.2")) for watts in (400, 412)]

for card, preset in (("sturdy card", "h100"), ("fragile card", "rtx4090")):
    with Machine(preset) as machine:
        done = machine.run([BUILD_DIR / "joulemark", "compare", "--json", *COMMANDS], check=True)
        first, second = json.loads(done.stdout)["blocks"][0]["commands"]
        before_j, after_j = (
            statistics.median(map(machine.true_energy, it["runs"])) for it in (first, second)
        )
    change, p = (second["vs_baseline"][key] for key in ("energy_change_pct", "energy_p"))
    print(
        f"compare: 200 ms commands 3% apart, 5 runs each, {card}, in real time",
        f"{change:+.2f}%, p = {p:.3f}",
        f"truth: {100 * (after_j / before_j - 1):+.2f}%",
        "within 1 point, at p = 0.008",
        "ok" if abs(change - 3) <= 1 and p < 0.008 else "MISS",
        sep="\t",
    )
