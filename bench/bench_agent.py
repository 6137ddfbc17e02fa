"""The agent: how fast it takes marks, and what months of work and bad clients do to it."""

import contextlib
import socket
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "sim")]

from serving import Agent, agent_on  # noqa: E402
from simulator import SIM_DIR, Machine  # noqa: E402

ROUNDS = 3
ROUND_PHASES = 20_000
MANY_PHASES = 1_000_000
BAD_CLIENTS = 150  # of each kind
BAD_REQUESTS = (
    b"",
    b"POST /phase/start HTTP/1.1\r\nContent-Length: 4000\r\n\r\n{",
    b"GET /phases HTTP/1.1\r\n\r\n" * 3,  # whose replies are never read
    b"\xff\x00 no HTTP\r\n\r\n",
)


def report(work: str, measured: str, comparison: str, target: str, *, met: bool) -> None:
    print(work, measured, comparison, target, "ok" if met else "MISS", sep="\t", flush=True)


def mark(port: int, phases: int) -> float:
    """Return requests a second."""
    began = time.monotonic()
    command = [str(SIM_DIR / "http_marker"), str(port), str(phases)]
    acknowledged = int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return 2 * acknowledged / (time.monotonic() - began)


def counted(agent: Agent) -> int:
    return sum(row["count"] for row in agent.get("/phases")["summary"].values())


def speed() -> None:
    with (
        Machine() as machine,
        agent_on(machine) as agent,
        subprocess.Popen([SIM_DIR / "http_constant"], stdout=subprocess.PIPE) as constant,
    ):
        try:
            port = int(constant.stdout.readline() if constant.stdout else 0)
            rates = [(mark(agent.port, ROUND_PHASES), mark(port, ROUND_PHASES)) for _ in range(ROUNDS)]
        finally:
            constant.kill()
        lost = ROUNDS * ROUND_PHASES - counted(agent)
    ours, theirs = map(statistics.median, zip(*rates))
    report(
        "agent: phase marks over 16 kept-alive connections, one GPU",
        f"{ours:,.0f} requests/s, {ours / theirs:.2f}x; {lost} lost",
        f"evhttp with a constant: {theirs:,.0f}",
        "0.5x, none lost",
        met=ours >= theirs / 2 and lost == 0,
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


def endurance(phases: int) -> None:
    done = threading.Event()
    waits_s: list[float] = []
    with Machine() as machine, agent_on(machine) as agent:
        threads = [
            threading.Thread(target=misbehave, args=(agent, done)),
            threading.Thread(target=scrape, args=(agent, done, waits_s)),
        ]
        for thread in threads:
            thread.start()
        try:
            mark(agent.port, phases // 2)
            half_mb = agent.memory_mb("VmHWM")
            mark(agent.port, phases // 2)
        finally:
            done.set()
            for thread in threads:
                thread.join()
        lost = phases - counted(agent)
        whole_mb = agent.memory_mb("VmHWM")
    report(
        f"agent: {phases:,} phases among {len(BAD_REQUESTS) * BAD_CLIENTS} slow, idle and malformed clients",
        f"peak {whole_mb:.0f} MB; {lost} lost; slowest of {len(waits_s)} /metrics {max(waits_s):.2f} s",
        f"{half_mb:.0f} MB half way",
        "memory bounded; /metrics answers",
        met=whole_mb <= 1.25 * half_mb + 2 and lost == 0 and max(waits_s) < 2,
    )


if __name__ == "__main__":
    speed()
    endurance(MANY_PHASES)
