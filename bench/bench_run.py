"""`joulemark run` on the simulator, in real time, beside a plain start-and-end read of the same counter."""

import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/sim"))

from simulator import BUILD_DIR, Machine, server, simload

JOULEMARK = str(BUILD_DIR / "joulemark")
WATTS = 500
STURDY = {"preset": "h100"}
FRAGILE = {"preset": "rtx4090", "limit_w": 600}
# Machines of one mode run side by side, since they mostly sleep.
MACHINES = 2


@dataclass
class Mode:
    work: str
    keys: dict
    seconds: float
    target: float
    runs: int  # on each machine
    plain_runs: int
    warns: bool = False
    fault: dict = field(default_factory=dict)
    poll_gap_s: float = 0


SHORT_MODES = [
    Mode("run: 500 W for 1 s, 100 ms counter", STURDY, 1, 0.005, 15, 8),
    Mode("run: 500 W for 250 ms, 100 ms counter", STURDY, 0.25, 0.01, 20, 15),
    Mode("run: 500 W for 20 ms, 100 ms counter", STURDY, 0.02, 0.03, 30, 30),
    Mode("run: 250 ms on a fragile card with the sample ring", FRAGILE, 0.25, 0.05, 20, 15),
]
LONG_MODES = [
    Mode("run: 6 s on a fragile card with the sample ring", FRAGILE, 6, 0.015, 10, 2),
    Mode("run: 6 s on a fragile card without it", {**FRAGILE, "ring": False}, 6, 0.015, 10, 2),
    Mode("run: 6 s, another program polling at 10 Hz", FRAGILE, 6, 0.05, 10, 2, warns=True, poll_gap_s=0.1),
    Mode("run: 6 s, a stuck counter", STURDY, 6, 0.05, 10, 2, warns=True, fault={"stuck": True}),
]


@dataclass
class Trial:
    error: float  # these two are shares of the truth
    bar: float
    warned: bool


def row(work, measured, comparison, target, ok):
    print(work, measured, comparison, target, "ok" if ok else "MISS", sep="\t", flush=True)


def output_of(machine, *words):
    return json.loads(machine.run([JOULEMARK, *words], check=True).stdout)


@contextlib.contextmanager
def known_machine(**keys):
    with Machine(**keys) as machine:
        for _ in range(5):
            meters = output_of(machine, "doctor", "--json")["meters"]
            if all(meter["reading_disturbs"] is not None for meter in meters if meter["kind"] == "gpu"):
                break
        yield machine


def measured_trial(machine, load):
    result = output_of(machine, "run", "--json", *load)
    truth_j = machine.true_energy(result)
    return Trial(result["energy_j"] / truth_j - 1, result["energy_err_j"] / truth_j, bool(result["warnings"]))


def plain_error(machine, load):
    before_j, start_ns = machine.counter_joules(), time.monotonic_ns()
    machine.run(load, check=True)
    end_ns, after_j = time.monotonic_ns(), machine.counter_joules()
    return (after_j - before_j) / machine.true_joules(start_ns, end_ns) - 1


def try_mode(mode, seed):
    """Each command starts at a random point of the counter's step."""
    dither = random.Random(seed)
    load = simload(f"{WATTS}:{mode.seconds}")

    def repeat(times, attempt):
        return [time.sleep(dither.uniform(0.1, 0.3)) or attempt(machine, load) for _ in range(times)]

    with known_machine(**mode.keys, seed=seed) as machine:
        if mode.fault:
            machine.set(**mode.fault)
        with machine.poller(mode.poll_gap_s) if mode.poll_gap_s else contextlib.nullcontext():
            return repeat(mode.runs, measured_trial), repeat(mode.plain_runs, plain_error)


def report_mode(mode, outcomes):
    trials = [trial for measured, _ in outcomes for trial in measured]
    plain = statistics.mean(abs(error) for _, errors in outcomes for error in errors)
    error = statistics.mean(abs(trial.error) for trial in trials)
    warned = sum(trial.warned for trial in trials)
    row(
        mode.work,
        f"mean error {error:.2%}; {warned} of {len(trials)} warn",
        f"plain read: {plain:.1%}",
        f"{mode.target:.1%}, {'with a' if mode.warns else 'no'} warning",
        error <= mode.target and warned == len(trials) * mode.warns,
    )
    inside = sum(abs(trial.error) <= trial.bar for trial in trials)
    bar = statistics.mean(trial.bar for trial in trials)
    row(
        "  truth inside its error bar",
        f"{inside} of {len(trials)}; mean bar {bar:.2%}",
        "plain read: no bar",
        f"90%, bar {3 * mode.target:.1%}",
        inside >= 0.9 * len(trials) and bar <= 3 * mode.target,
    )


def accuracy(modes):
    with ThreadPoolExecutor(len(modes) * MACHINES) as pool:
        jobs = [[pool.submit(try_mode, mode, seed + 1) for seed in range(MACHINES)] for mode in modes]
        for mode, futures in zip(modes, jobs):
            report_mode(mode, [future.result() for future in futures])


def share_lost(work):
    with known_machine(**FRAGILE) as machine:
        machine.load(WATTS)
        before_j, start_ns = machine.lost_joules(), time.monotonic_ns()
        work(machine)
        return (machine.lost_joules() - before_j) / machine.true_joules(start_ns, time.monotonic_ns())


def disturbance():
    def polled(machine):
        with machine.poller(0.1):
            time.sleep(10)

    works = [
        lambda machine: output_of(machine, "run", "--json", "sleep", 10),
        lambda machine: [output_of(machine, "run", "--json", "sleep", 0.25) for _ in range(20)],
        polled,
    ]
    with ThreadPoolExecutor(len(works)) as pool:
        long, short, polling = pool.map(share_lost, works)
    row(
        "run: energy that our reads take from a fragile counter",
        f"{long:.2%} in one 10 s run; {short:.2%} in twenty of 250 ms",
        f"reading at 10 Hz: {polling:.1%}",
        "under 1.5%",
        max(long, short) < 0.015,
    )


def cost_of(machine, command):
    """Medians of CPU seconds and wall seconds, and the peak of resident megabytes."""
    cpu_s, wall_s = [], []
    quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    env = machine.env
    for gap in range(15):
        # Back to back, every run would meet the counter at the same point of its step.
        time.sleep(gap * 0.007)
        began = time.monotonic()
        _, status, usage = os.wait4(os.posix_spawnp(command[0], command, env, file_actions=quiet), 0)
        wall_s.append(time.monotonic() - began)
        cpu_s.append(usage.ru_utime + usage.ru_stime)
        if status != 0:
            raise RuntimeError(f"{command} failed")
    # A child of this interpreter would inherit its peak.
    kilobytes = machine.run(["/usr/bin/time", "--format=%M", *command], check=True).stderr.splitlines()[-1]
    return statistics.median(cpu_s), statistics.median(wall_s), int(kilobytes) * 1024 / 1e6


def start_up():
    def text(cpu_s, wall_s, megabytes):
        return f"{cpu_s * 1e3:.1f} ms of CPU, {megabytes:.1f} MB, {wall_s * 1e3:.0f} ms"

    for what, keys, most_s in [
        ("a 100 ms counter", STURDY, 0.6),
        ("RAPL alone", {"gpus": 0, "zones": server()}, 0.02),
        ("no meter", {"gpus": 0}, 0.02),
    ]:
        with known_machine(**keys) as machine:
            cpu_s, wall_s, megabytes = cost = cost_of(machine, [JOULEMARK, "run", "true"])
            alone = cost_of(machine, ["true"])
        row(
            f"run true, with {what}",
            text(*cost),
            f"true alone: {text(*alone)}",
            f"15 ms, 5 MB, {most_s * 1e3:.0f} ms",
            cpu_s <= 0.015 and megabytes <= 5 and wall_s <= most_s,
        )


def cpu_seconds(pid):
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def watching():
    """Driver calls answer at once here. What CPU the stand-in still uses is counted against us."""
    command = [JOULEMARK, "run", "sh", "-c", "echo; read -r _"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        known_machine(gpus=8, latency_ms=0, other_latency_ms=0) as machine,
        subprocess.Popen(command, env=machine.env, **pipes) as process,
    ):
        process.stdout.readline()
        time.sleep(3)
        used_s, calls, began = cpu_seconds(process.pid), machine.calls(), time.monotonic()
        time.sleep(20)
        elapsed_s = time.monotonic() - began
        share, rate = (cpu_seconds(process.pid) - used_s) / elapsed_s, (machine.calls() - calls) / elapsed_s
        process.communicate(b"\n")
    measured = f"{share:.2%} of a core"
    row(
        "run: watching 8 GPUs",
        measured,
        f"with {rate:.0f} driver calls a second",
        "under 0.7%",
        share < 0.007,
    )


if __name__ == "__main__":
    accuracy(SHORT_MODES)
    accuracy(LONG_MODES)
    disturbance()
    start_up()
    watching()
