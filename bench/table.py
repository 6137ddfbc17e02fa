"""Runs every benchmark and prints their rows as one table.

A benchmark is bench/bench_*.py, or a program in BUILD_DIR/bench. It prints tab-separated rows of work,
measured, comparison, target, and ok or MISS. Arguments choose the benchmarks whose names contain them.
"""

import itertools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD_DIR = (ROOT / os.environ.get("BUILD_DIR", "build")).resolve()
HEADER = ["Work", "Measured", "Comparison", "Target", ""]
WIDEST = [46, 34, 34, 26, 4]


def benchmarks():
    for program in sorted((BUILD_DIR / "bench").glob("*")):
        if program.is_file() and os.access(program, os.X_OK):
            yield program.name, [str(program)]
    for script in sorted((ROOT / "bench").glob("bench_*.py")):
        yield script.stem, [sys.executable, str(script)]


def rows_of(name, command):
    """A benchmark that fails, or prints no row, is a miss."""
    print(f"running {name}", file=sys.stderr, flush=True)
    env = {**os.environ, "BUILD_DIR": str(BUILD_DIR)}
    done = subprocess.run(command, env=env, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    rows = []
    for line in done.stdout.splitlines():
        cells = line.split("\t")
        if len(cells) == len(HEADER):
            rows.append(cells)
        else:
            print(line, file=sys.stderr)
    if done.returncode != 0 or not rows:
        rows.append([name, f"exit status {done.returncode}, {len(rows)} rows", "", "runs to its end", "MISS"])
    return rows


def print_table(groups):
    rows = [HEADER, *itertools.chain.from_iterable(groups)]
    widths = [min(widest, max(len(row[i]) for row in rows)) for i, widest in enumerate(WIDEST)]

    def print_row(row):
        wrapped = [textwrap.wrap(cell, width, subsequent_indent=" ") for cell, width in zip(row, widths)]
        for line in itertools.zip_longest(*wrapped, fillvalue=""):
            print("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip())

    print_row(HEADER)
    for group in groups:
        print_row(["-" * width for width in widths])
        for row in group:
            print_row(row)


def main(wanted):
    chosen = [(name, cmd) for name, cmd in benchmarks() if not wanted or any(w in name for w in wanted)]
    if not chosen:
        sys.exit(f"no such benchmark; there are: {', '.join(name for name, _ in benchmarks())}")
    groups = [rows_of(name, command) for name, command in chosen]
    print_table(groups)
    verdicts = [row[-1] for group in groups for row in group]
    print(f"\n{verdicts.count('ok')} of {len(verdicts)} targets met")
    return 1 if "MISS" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
