"""The page in real Chromium. This fills a server, and page.js is the user."""

import json
import random
import shutil
import subprocess

import pytest

from harness import ROOT
from server_rig import AWKWARD, START, make_run, make_runs, serving

CHROMIUM = shutil.which("chromium")
IN_BROWSER = [AWKWARD[0], *AWKWARD[-2:]]  # markup, other scripts, and a name that no path can hold


def phase(count, energy_j, duration_s, **fields):
    return {
        "count": count,
        "total_energy_j": count * energy_j,
        "total_energy_err_j": energy_j / 10,
        "total_duration_s": count * duration_s,
        "energy_j": {"median": energy_j, "spread": 0.021},
        "duration_s": {"median": duration_s, "spread": 0.008},
        **fields,
    }


def solver_runs():
    for limit, share in [(100, 1), (85, 0.92), (70, 0.87)]:
        for name, energy_j, duration_s in [("cusolver", 9400, 14), ("hst", 7700, 12.5)]:
            yield from make_runs(
                f"{name} @ {limit}% power", energy_j * share, duration_s / share, project="solvers"
            )
    yield from make_runs(
        "old card @ 100% power", 15000, 40, project="solvers", card="NVIDIA V100", started_at=0
    )


def training_runs():
    noise = random.Random(1)
    for i in range(230):
        name, energy_j = [("pretrain", 9e5), ("finetune", 4e5), ("évaluation", 1e5)][i % 3]
        energy_j *= noise.uniform(0.9, 1.1) * (1 - i / 800)
        fields = {"project": "training", "started_at": START + 9000 * i, "co2_g": energy_j / 1e4}
        yield make_run(name, energy_j, energy_j / 600, **fields)
    late = {"project": "training", "started_at": START + 9000 * 230}
    yield make_run("on a laptop", 123456, 900, source="estimated", **late)
    yield make_run("shared node", 3e5, 700, coverage=0.949, **late)
    yield make_run("well covered", 3e5, 700, coverage=0.95, **late)
    rows = [
        {
            "step": 10 * i,
            "steps": 10,
            "energy_per_step_j": noise.gauss(356, 4),
            "energy_err_j": 40,
            "avg_w": 581,
        }
        for i in range(1, 61)
    ]
    yield make_run(
        "detailed",
        250_000,
        430,
        summary={"generate": phase(40, 4100, 7.1), "update": phase(40, 1900, 3.2, source="mixed")},
        steps={"count": 600, "energy_per_step_j": 356, "other_j": 9000, "rows": rows},
        warnings=["GPU 0 was reset during the run."],
        **late,
    )


def awkward_runs():
    for text in IN_BROWSER:
        for name in (text, "plain"):
            fields = {"host": text, "warnings": [text], "summary": {text: phase(1, 1, 1)}}
            yield from make_runs(name, 50, count=2, project=text, **fields)
    required = ("schema", "id", "project", "name", "source", "started_at", "duration_s")
    yield {key: make_run("bare", project="odd")[key] for key in required}
    agent = make_run("phases", project="agent")
    yield {key: agent[key] for key in required} | {"summary": {"update": phase(1, 1, 1)}}
    yield make_run(
        "W" * 512, 0, 1e-9, project="odd", host="h" * 512, summary={"x": {}}, steps={"rows": [None, 1]}
    )


def test_the_page(tmp_path):
    if not (CHROMIUM and shutil.which("node") and (ROOT / "node_modules/playwright-core").exists()):
        pytest.skip("needs chromium, node, and `npm ci`")
    with serving(tmp_path, "--require-key") as server:
        server.upload([*awkward_runs(), *training_runs(), *solver_runs()])
        setup = {
            "chromium": CHROMIUM,
            "url": server.url,
            "key": server.key,
            "awkward": IN_BROWSER,
            "comparison": server.get("compare", project="solvers", a="cusolver", b="hst"),
        }
        done = subprocess.run(
            ["node", "--test-reporter=spec", ROOT / "tests/services/page.js"],
            input=json.dumps(setup),
            capture_output=True,
            text=True,
            check=False,
        )
    assert done.returncode == 0, done.stdout + done.stderr
