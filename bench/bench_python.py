"""What the Python package adds to a program: a begin and end, and the import."""

import contextlib
import os
import subprocess
import sys
import timeit
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/sim"))
from simulator import BUILD_DIR, Machine

sys.path.insert(0, str(BUILD_DIR / "python"))
import joulemark

MOST_EMPTY_BLOCKS = 15
ROUNDS, REPEATS = 100, 2000
MARKS = {
    "with session.phase()": "with session.phase('work'): pass",
    "begin() and end()": "session.end(session.begin('work'))",
}


def print_row(work, measured, comparison, target, met):
    print(work, measured, comparison, target, "ok" if met else "MISS", sep="\t")


def best_seconds(statements, names):
    """Rounds alternate, so that a busy spell of the machine spoils no statement alone."""
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    rounds = [[timer.timeit(REPEATS) / REPEATS for timer in timers] for _ in range(ROUNDS)]
    return [min(seconds) for seconds in zip(*rounds)]


def bench_marks():
    with Machine("h100") as machine:
        os.environ.update(machine.variables)
        with joulemark.Session() as session:
            names = {"session": session, "empty": contextlib.nullcontext()}
            empty_s, *marks_s = best_seconds(["with empty: pass", *MARKS.values()], names)
    for form, mark_s in zip(MARKS, marks_s):
        print_row(
            f"Python, simulated GPU: {form}",
            f"{mark_s / empty_s:.1f} empty with blocks ({mark_s * 1e6:.2f} us)",
            f"with nullcontext: {empty_s * 1e9:.0f} ns",
            f"at most {MOST_EMPTY_BLOCKS}",
            mark_s <= MOST_EMPTY_BLOCKS * empty_s,
        )


def import_seconds(module):
    program = f"from time import perf_counter as now; start = now(); import {module}; print(now() - start)"
    env = {**os.environ, "PYTHONPATH": str(BUILD_DIR / "python"), "PYTHONDONTWRITEBYTECODE": ""}
    return float(subprocess.check_output([sys.executable, "-c", program], env=env))


def bench_import():
    rounds = [(import_seconds("joulemark"), import_seconds("logging")) for _ in range(10)]
    ours_s, logging_s = map(min, zip(*rounds))
    print_row(
        "Python: import joulemark",
        f"{ours_s * 1e3:.1f} ms",
        f"import logging: {logging_s * 1e3:.1f} ms",
        "at most twice that",
        ours_s <= 2 * logging_s,
    )


if __name__ == "__main__":
    bench_marks()
    bench_import()
