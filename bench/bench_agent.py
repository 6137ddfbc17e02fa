"""The agent: how fast it takes marks."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "sim")]

from serving import Agent, agent_on  # noqa: E402
from simulator import SIM_DIR, Machine  # noqa: E402

ROUNDS = 3
ROUND_PHASES = 20_000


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


def speed(gpus: int) -> None:
    with (
        Machine(gpus=gpus) as machine,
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
        f"agent: phase marks over 16 kept-alive connections, {gpus} GPU{'s' * (gpus > 1)}",
        f"{ours:,.0f} requests/s, {ours / theirs:.2f}x; {lost} lost",
        f"evhttp with a constant: {theirs:,.0f}",
        "0.5x, none lost",
        met=ours >= theirs / 2 and lost == 0,
    )


if __name__ == "__main__":
    speed(1)
    speed(8)
