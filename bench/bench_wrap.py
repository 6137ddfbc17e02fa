"""wrap: which steps it finds, how right their figures are, and how fast it copies."""

import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "sim")]

from harness import JOULEMARK  # noqa: E402
from simulator import Machine, simload  # noqa: E402
from wrapping import LOGS, python, score_log, wrap  # noqa: E402

MEGABYTE = 1_000_000
WORDS = ("loader", "shard", "cache", "memory", "buffer", "worker", "queue", "flushed", "opened", "ready")


def report(work: str, measured: str, comparison: str, target: str, *, met: bool) -> None:
    print(work, measured, comparison, target, "ok" if met else "MISS", sep="\t", flush=True)


def real_logs() -> None:
    if not LOGS.is_dir():
        print(f"skipped the real logs: {LOGS} is absent", file=sys.stderr)
        return
    with Machine(gpus=0) as machine:
        scores = [score_log(machine, log) for log in sorted(LOGS.glob("*.log"))]
    right, wrong, missing = map(sum, zip(*scores))
    precision, recall = right / (right + wrong), right / (right + missing)
    whole = sum(score[1:] == (0, 0) for score in scores)
    report(
        f"wrap: steps in {len(scores)} real logs (model-labelled)",
        f"precision {precision:.3f}, recall {recall:.3f}, {whole} files right",
        "Matcha: 0.79, 0.55, 2",
        "0.97, 0.97, 25",
        met=min(precision, recall) >= 0.97 and whole >= 25,
    )


def step_energy(step_s: float, count: int, target_pct: float, matcha_pct: int) -> None:
    """Hold each figure against the load that was asked for, so that a late reading of a line counts too."""
    chance = random.Random(count)
    loads = [
        (watts, round(step_s * stretch * chance.uniform(0.9, 1.1), 4))
        for watts, stretch in ((320, 1.8) if n % 7 == 6 else (570, 1) for n in range(count + 1))
    ]
    words = [
        w for n, (watts, s) in enumerate(loads) for w in (f"{watts}:{s}", "--print", f"step {n} loss 2.5")
    ]
    with Machine() as machine:
        rows = wrap(machine, simload(*words)).rows
        start, end = rows[0]["ended_at"], rows[-1]["ended_at"]
        stretch_j = machine.true_energy({"started_at": start, "duration_s": end - start})
    errors = [abs(row["energy_j"] / (watts * s) - 1) for row, (watts, s) in zip(rows[1:], loads[1:])]
    error_pct = 100 * statistics.mean(errors)
    sum_pct = 100 * abs(sum(row["energy_j"] for row in rows[1:]) / stretch_j - 1)
    report(
        f"wrap: {count} steps of {step_s * 1000:.0f} ms (simulated)",
        f"mean error {error_pct:.2f}%, sum off by {sum_pct:.2f}%",
        f"Matcha: {matcha_pct}%",
        f"{target_pct}%, 0.5%",
        met=error_pct <= target_pct and sum_pct <= 0.5,
    )


def holding() -> None:
    job = python("for n in range(60): time.sleep(0.07); print('step', n, 'clock', time.monotonic())")
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with Machine() as machine, subprocess.Popen([JOULEMARK, "wrap", *job], env=machine.env, **streams) as run:
        held_ms = [1000 * (time.monotonic() - float(line.split()[3])) for line in run.stdout]
    report(
        "wrap: delay of a step line (simulated)",
        f"median {statistics.median(held_ms):.0f} ms, longest {max(held_ms):.0f} ms",
        "",
        "250 ms",
        met=max(held_ms) <= 250,
    )


def write_log(path: Path, megabytes: int) -> None:
    chance = random.Random(1)
    chatter = [
        "".join(f"12:00:{n % 60:02} INFO {' '.join(chance.choices(WORDS, k=7))} {n}\n" for _ in range(9))
        for n in range(5000)
    ]
    with path.open("w") as log:
        step = size = 0
        while size < megabytes * MEGABYTE:
            step += 1
            line = f"step:{step}/9000000 train_loss:{chance.uniform(1, 12):.4f} train_time:{step * 43}ms\n"
            size += log.write(line + chatter[step % len(chatter)])


def seconds_through_a_pipe(machine: Machine, command: list[str]) -> float:
    began = time.perf_counter()
    with subprocess.Popen(
        command, env=machine.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as writer:
        subprocess.run(["cat"], stdin=writer.stdout, stdout=subprocess.DEVNULL, check=True)
    if writer.returncode != 0:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began


def peak_megabytes(machine: Machine, log: Path) -> float:
    """Have the job itself read the high-water mark of its parent, which is joulemark."""
    job = ["sh", "-c", 'cat "$0"; sleep 0.5; grep VmHWM /proc/$PPID/status > "$0.peak"', log]
    quiet = {"capture_output": False, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    machine.run([JOULEMARK, "wrap", *job], check=True, **quiet)
    return int(Path(f"{log}.peak").read_text().split()[1]) * 1024 / MEGABYTE


def speed(megabytes: int = 400) -> None:
    with Machine() as machine:
        small, log = machine.folder / "small.log", machine.folder / "train.log"
        write_log(small, megabytes // 20)
        write_log(log, megabytes)
        commands = (["cat", str(log), str(log)], [JOULEMARK, "wrap", "cat", str(log), str(log)])
        rounds = [[seconds_through_a_pipe(machine, command) for command in commands] for _ in range(3)]
        peaks = [peak_megabytes(machine, path) for path in (small, log)]
    plain_s, wrapped_s = map(min, zip(*rounds))
    report(
        f"wrap: {2 * megabytes} MB log, a tenth step lines, start-up included",
        f"{2 * megabytes / wrapped_s:.0f} MB/s, 1/{wrapped_s / plain_s:.1f} of cat",
        "Matcha: 1/250",
        "1/10",
        met=wrapped_s <= 10 * plain_s,
    )
    report(
        f"wrap: peak memory, logs of {megabytes // 20} and {megabytes} MB",
        f"{peaks[0]:.1f} and {peaks[1]:.1f} MB",
        "",
        "16 MB",
        met=max(peaks) < 16,
    )


if __name__ == "__main__":
    real_logs()
    step_energy(0.4, 35, 1, 9)
    step_energy(0.12, 84, 3, 27)
    step_energy(0.03, 280, 15, 136)
    holding()
    speed()
