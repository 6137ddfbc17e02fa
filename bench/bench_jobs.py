"""The agent's accounts of jobs on the simulator, in real time, and what they cost."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/sim"))

from nodes import Node
from proctree import slurm_job
from simulator import Machine, server

os.environ["JOULEMARK_AGENT_URL"] = "off"
GPUS = 8
BUSY_PER_GPU = 4
WINDOW_S = 20  # one fold of the timeline, and one round of the idle processes


def row(work, measured, comparison, target, is_met):
    print(work, measured, comparison, target, "ok" if is_met else "MISS", sep="\t", flush=True)


def three_to_one():
    with Machine() as machine:
        node = Node(machine)
        with node.watched(interval=1):
            machine.load(500)
            for number, sm_pct in ((1, 72), (2, 24)):
                node.proc.spawn(100 + number, cgroup=slurm_job(number))
                machine.process(100 + number, sm_pct, mib=1000 * number)
            time.sleep(8.5)  # they end in mid-interval, as jobs do
            for number in (1, 2):
                machine.process(100 + number, kind="exited")
                node.proc.exit(100 + number)
            machine.load(0)
            first, second = (node.job(number, lambda job: not job["running"]) for number in (1, 2))
    share = 100 * first["energy_j"] / (first["energy_j"] + second["energy_j"])
    measured = f"{share:.1f}% and {100 - share:.1f}%, by {first['attribution']}"
    row(
        "agent: two jobs on one GPU at 3:1 SM time",
        measured,
        "75% and 25%",
        "within 3 points",
        abs(share - 75) <= 3,
    )


def conservation():
    with Machine(gpus=2, zones=server(1)) as machine:
        node = Node(machine)
        with node.proc.running(), node.watched(interval=0.5) as agent:
            for number, gpu in ((1, 0), (2, 0), (3, 1)):
                node.proc.spawn(100 + number, cgroup=slurm_job(number), cores=number)
                machine.process(100 + number, 20 * number, gpu=gpu)
            for device, watts in ((0, 600), (1, 300), ("cpu0", 150)):
                machine.schedule([(0, 1), *[(watts, 0.7), (watts / 2, 0.4)] * 9], device)
            faults = [
                (
                    lambda: agent.process.send_signal(signal.SIGSTOP),
                    lambda: agent.process.send_signal(signal.SIGCONT),
                ),
                (lambda: machine.set(0, lost=True), lambda: machine.set(0, lost=False)),
                (lambda: machine.set(1, hang="all"), lambda: machine.set(1, hang="none")),
            ]
            for begin, end in faults:
                time.sleep(1.5)
                begin()
                time.sleep(2)
                end()
            node.catch_up(3)
            jobs = node.jobs()
        devices = dict(zip(jobs["system"]["devices"], (0, 1, "cpu0", "dram0")))
        worst = max(
            abs(
                sum(job["devices"].get(name, 0) for job in jobs.values())
                / machine.true_energy(jobs["system"], device)
                - 1
            )
            for name, device in devices.items()
        )
    row(
        "agent: jobs plus system, with a stall, a lost GPU and a hung one",
        f"worst of {len(devices)} devices {worst:.4%} off; coverage {jobs['system']['coverage']:.0%}",
        "each device's true energy",
        "within 0.1%",
        worst <= 0.001,
    )


def cpu_s(pid):
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


@contextlib.contextmanager
def crowded(count, *, real=False):
    """An agent among that many processes, of which a few for each GPU are busy, in two jobs a card."""
    with contextlib.ExitStack() as stack:
        machine = stack.enter_context(Machine(gpus=GPUS))
        machine.load(500, "gpu")
        node = Node(machine)
        for n in range(count):
            is_busy = n < GPUS * BUSY_PER_GPU
            if real:
                sleeper = stack.enter_context(subprocess.Popen(["sleep", "300"], start_new_session=True))
                stack.callback(sleeper.kill)
            else:
                node.proc.spawn(
                    1000 + n, cgroup=slurm_job(n % (2 * GPUS)) if is_busy else "0::/\n", cores=is_busy
                )
            if is_busy:
                machine.process(sleeper.pid if real else 1000 + n, 20, gpu=n % GPUS)
        stack.enter_context(node.proc.running(0.5))
        stack.enter_context(node.watched(interval=1, env={"JOULEMARK_PROCFS": "/proc"} if real else {}))
        yield node


def cores_used(nodes, seconds):
    before = [cpu_s(node.agent.process.pid) for node in nodes]
    time.sleep(seconds)
    return [(cpu_s(node.agent.process.pid) - then) / seconds for node, then in zip(nodes, before)]


def cost():
    with crowded(2000) as files, crowded(20000) as tenfold, crowded(2000, real=True) as real:
        nodes = (files, tenfold, real)
        time.sleep(10)
        cores = cores_used(nodes, WINDOW_S)
        # The simulator sleeps in each call, and the agent is charged for waking up.
        for node in nodes:
            node.machine.set(latency_ms=0, other_latency_ms=0)
        own_cores = cores_used(nodes, WINDOW_S / 2)
        memory = [node.agent.memory_mb("VmHWM") for node in nodes]
        assert all(len(node.jobs()) > 2 * GPUS for node in nodes)
    for n, kind in ((2, "real, asleep"), (0, f"plain files, {GPUS * BUSY_PER_GPU} busy")):
        work = f"agent: 8 GPUs, 2,000 processes ({kind}), 1 s interval"
        measured = f"{cores[n]:.2%} of a core, {memory[n]:.1f} MB"
        row(
            work,
            measured,
            f"{own_cores[n]:.2%} if driver calls take no time",
            "under 1% and 15 MB",
            cores[n] < 0.01 and memory[n] < 15,
        )
    measured = f"{cores[1]:.2%} of a core, {memory[1]:.1f} MB"
    ratio = max(cores[1] / cores[0], memory[1] / memory[0])
    row(
        "agent: the same with 20,000 processes",
        measured,
        f"{ratio:.1f}x the cost of 2,000",
        "at most 10x",
        ratio <= 10,
    )


if __name__ == "__main__":
    for benchmark in (three_to_one, conservation, cost):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark()
