"""What months of phases and jobs, and bad clients meanwhile, do to the agent."""

import contextlib
import itertools
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "sim")]

from bench_agent import counted, mark, report  # noqa: E402
from nodes import Node  # noqa: E402
from proctree import slurm_job  # noqa: E402
from serving import Agent  # noqa: E402
from simulator import Machine  # noqa: E402

INTERVAL_S = 0.05
PIDS = range(1000, 1120)
MANY_JOBS = 100_000
MANY_PHASES = 1_000_000
BAD_CLIENTS = 150  # of each kind
BAD_REQUESTS = (
    b"",
    b"POST /phase/start HTTP/1.1\r\nContent-Length: 4000\r\n\r\n{",
    b"GET /phases HTTP/1.1\r\n\r\n" * 3,  # whose replies are never read
    b"\xff\x00 no HTTP\r\n\r\n",
)


def misbehave(agent: Agent, done: threading.Event) -> None:
    """Keep more connections than the agent takes, and renew them every few seconds."""
    while not done.is_set():
        with contextlib.ExitStack() as stack:
            for request in BAD_REQUESTS * BAD_CLIENTS:
                connection: socket.socket = stack.enter_context(agent.connect())
                with contextlib.suppress(ConnectionError):
                    connection.sendall(request)
            done.wait(12)


def scrape(agent: Agent, done: threading.Event, waits_s: list[float]) -> None:
    while not done.wait(0.5):
        began = time.monotonic()
        waits_s.append(float("inf"))
        with contextlib.suppress(OSError, AssertionError):
            agent.get("/metrics")
            waits_s[-1] = time.monotonic() - began


def finish_jobs(node: Node, agent: Agent, numbers: Iterator[int], wanted: int) -> int:
    """A few processes move from job to job, as fast as the agent looks. Return the finished jobs."""
    finished, before = 0, -1
    with contextlib.ExitStack() as files:
        cgroups = [files.enter_context(open(node.proc.root / f"{pid}/cgroup", "wb", 0)) for pid in PIDS]
        while before < finished < wanted:
            until = time.monotonic() + 5
            while time.monotonic() < until:
                for cgroup in cgroups:
                    os.pwrite(cgroup.fileno(), slurm_job(next(numbers)).encode(), 0)
                time.sleep(INTERVAL_S)
            reply = agent.get("/jobs")
            before = finished
            finished = reply["forgotten"]["count"] + sum(not job["running"] for job in reply["jobs"])
    return finished


def endurance() -> None:
    done = threading.Event()
    waits_s: list[float] = []
    peaks_mb = []
    numbers = itertools.count(10**6)
    with Machine() as machine, ThreadPoolExecutor(3) as pool:
        node = Node(machine)
        for pid in PIDS:
            node.proc.spawn(pid)
        with node.watched(interval=INTERVAL_S) as agent:
            bystanders = [pool.submit(misbehave, agent, done), pool.submit(scrape, agent, done, waits_s)]
            try:
                for half in (1, 2):
                    jobs = pool.submit(finish_jobs, node, agent, numbers, half * MANY_JOBS // 2)
                    mark(agent.port, MANY_PHASES // 2)
                    finished = jobs.result()
                    peaks_mb.append(agent.memory_mb("VmHWM"))
            finally:
                done.set()
            for bystander in bystanders:
                bystander.result()
            lost = MANY_PHASES - counted(agent)
    half_mb, whole_mb = peaks_mb
    report(
        f"agent: {MANY_PHASES:,} phases and {finished:,} finished jobs, among "
        f"{len(BAD_REQUESTS) * BAD_CLIENTS} slow, idle and malformed clients",
        f"peak {whole_mb:.0f} MB; {lost} lost; slowest of {len(waits_s)} /metrics {max(waits_s):.2f} s",
        f"{half_mb:.0f} MB half way",
        "memory bounded; /metrics answers",
        met=whole_mb <= 1.25 * half_mb + 2 and lost == 0 and finished >= MANY_JOBS and max(waits_s) < 2,
    )


if __name__ == "__main__":
    endurance()
