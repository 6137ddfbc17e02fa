"""How the report of a project grows with its runs."""

import resource
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "sim")]

from harness import joulemark  # noqa: E402
from simulator import Machine  # noqa: E402
from stored_runs import fill, stored_run  # noqa: E402


def cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


costs = []
with Machine(gpus=0) as machine, tempfile.TemporaryDirectory() as folder:
    for count in (10_000, 100_000):
        fill(machine, str(count), (stored_run(f"job {i % 1000}", 1000 + i % 977) for i in range(count)))
        pdf, before = Path(folder, "report.pdf"), cpu_s()
        joulemark(machine, "report", count, "--pdf", pdf, check=True)
        costs.append((cpu_s() - before, pdf.stat().st_size))
(few_s, few_bytes), (many_s, many_bytes) = costs
print(
    "report: the PDF of a project with 100,000 runs",
    f"{many_s:.1f} s of CPU, {many_bytes / 1000:.0f} kB",
    f"10,000 runs: {few_s:.2f} s, {few_bytes / 1000:.0f} kB",
    "at most 15x the time, 1.2x the size",
    "ok" if many_s <= 15 * few_s and many_bytes <= 1.2 * few_bytes else "MISS",
    sep="\t",
)
