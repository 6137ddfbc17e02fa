"""Ranks against the simulator's truth, and the cost of merging many files."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/sim"))

from simulator import BUILD_DIR, Machine, server

JOULEMARK = str(BUILD_DIR / "joulemark")
RANKS = 8


def run_ranks(machine: Machine, folder: Path) -> None:
    machine.schedule([(650, 0.7), (150, 0.4)] * 20, "gpu")
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_NTASKS": str(RANKS)}
    ranks = [
        subprocess.Popen(
            ["sh", "-c", f'sleep {rank * 0.3}; exec "$0" run --out "$1/%r" sleep 5', JOULEMARK, folder],
            env=machine.env | job | {"SLURM_PROCID": str(rank)},
            stderr=subprocess.DEVNULL,
        )
        for rank in range(RANKS)
    ]
    for process in ranks:
        process.wait()


def merge(*paths: Path) -> tuple[dict[str, float], float]:
    """The result, and the CPU seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([JOULEMARK, "merge", "--json", *paths], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(done.stdout), after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(work: str, measured: str, comparison: str, target: str, is_met: bool) -> None:
    print(work, measured, comparison, target, "ok" if is_met else "MISS", sep="\t")


with Machine(gpus=8, zones=server(1)) as node, tempfile.TemporaryDirectory() as name:
    run_ranks(node, Path(name))
    files = sorted(Path(name).iterdir())
    results = [json.loads(path.read_text()) for path in files]
    merged, _ = merge(*files)
    truth_j = node.true_energy(merged, "gpu", "cpu0", "dram0")
    errors = [100 * (j / truth_j - 1) for j in (merged["energy_j"], sum(it["energy_j"] for it in results))]
    seen_j = sum(result["cluster"]["whole"]["energy_j"] for result in results)
    row(
        "cluster: 8 ranks, 0.3 s apart, all see 8 cards under a square load",
        f"merged {errors[0]:+.2f}% ± {100 * merged['energy_err_j'] / truth_j:.2f}; lines {errors[1]:+.2f}%",
        f"adding all that each saw: {seen_j / truth_j:.1f}x",
        "within 1% of the truth",
        max(map(abs, errors)) < 1,
    )
    costs = []
    for nodes in (32, 320):
        with (Path(name) / "job").open("w") as lines:
            for rank in range(nodes * RANKS):
                result = results[rank % RANKS]
                place = result["cluster"] | {"rank": rank, "ranks": nodes * RANKS}
                print(json.dumps(result | {"host": f"n{rank // RANKS}", "cluster": place}), file=lines)
        costs.append(merge(Path(name) / "job")[1])
    row(
        "cluster: merge 2,560 such ranks on 320 nodes",
        f"{costs[1]:.2f} s of CPU",
        f"{costs[1] / costs[0]:.1f}x a tenth as many",
        "under 15x",
        costs[1] < 15 * costs[0],
    )
