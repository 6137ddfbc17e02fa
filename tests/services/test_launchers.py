"""Ranks that the real srun, sbatch, torchrun and mpirun start."""

import json
import os
import shlex

import pytest

from harness import JOULEMARK, SUMMARY, json_of
from ranking import assert_near
from simulator import server, simload

from . import slurm
from .sandbox import TOOLS_DIR, require, sandbox

DEVICES = ("gpu", "cpu0", "dram0")
WORK = simload("--gpu", "all", "400:2")


@pytest.fixture(scope="module")
def cluster():
    with slurm.cluster() as box:
        yield box


def run_words(folder, name="e-%h-%r.json"):
    return [JOULEMARK, "run", "--out", str(folder / name), "--", *WORK]


def truth_of(machines, folder):
    """Each node's devices, for as long as any of its ranks ran."""
    results = sorted(
        (json.loads(path.read_text()) for path in folder.glob("*.json")), key=lambda r: r["started_at"]
    )
    truth_j, counted_to = 0, {}
    for result in results:
        start = max(result["started_at"], counted_to.get(result["host"], 0))
        end = counted_to[result["host"]] = max(result["started_at"] + result["duration_s"], start)
        truth_j += machines[result["host"]].true_energy(
            {"started_at": start, "duration_s": end - start}, *DEVICES
        )
    return truth_j


def assert_counted_once(machines, folder, stderr, ranks):
    truth_j = truth_of(machines, folder)
    merged = json_of(next(iter(machines.values())), "merge", *folder.glob("*.json"))
    assert_near(merged, truth_j)
    assert (merged["missing_nodes"], merged["missing_ranks"]) == ([], [])
    assert not {"repeated_rank", "mixed_launches", "bad_node_list"} & set(merged["warning_codes"])
    assert [node["host"] for node in merged["nodes"]] == list(machines)
    lines = list(SUMMARY.finditer(stderr))
    assert len(lines) == ranks
    printed_j, err_j = (sum(float(line[field]) for line in lines) for field in ("total", "err"))
    assert_near({"energy_j": printed_j, "energy_err_j": err_j}, truth_j)
    return merged


def test_srun_on_two_nodes(cluster, tmp_path):
    done = cluster.run("srun", "-N2", "-n6", cluster.on_node, *run_words(tmp_path))
    assert_counted_once(cluster.machines, tmp_path, done.stderr, ranks=6)
    merged = json_of(cluster.machines["n1"], "merge", *tmp_path.glob("e-n1-*"))
    assert (merged["missing_nodes"], merged["missing_ranks"], merged["partial"]) == (["n2"], [3, 4, 5], True)


def test_a_batch_job_of_two_steps_and_then_another_job(cluster, tmp_path):
    def step(name, *flags):
        return shlex.join(["srun", *flags, str(cluster.on_node), *run_words(tmp_path, name)])

    script = f"#!/bin/sh\n{step('a-%h-%r.json', '-n4')}\n{step('b-%h-%r.json', '-N1', '-n2')}\n"
    cluster.run("sbatch", "--wait", "-N2", "-n4", "-o", tmp_path / "log", input=script)
    merged = assert_counted_once(cluster.machines, tmp_path, (tmp_path / "log").read_text(), ranks=6)
    assert merged["between_s"] > 0
    cluster.run("srun", "-n1", cluster.on_node, *run_words(tmp_path))
    refusal = cluster.run(JOULEMARK, "merge", *tmp_path.glob("*.json"), check=False)
    assert (refusal.returncode, f"job {merged['job']}" in refusal.stderr) == (1, True)


@pytest.mark.parametrize(
    "launcher",
    [
        [
            os.path.join(
                os.path.dirname(os.environ.get("ML_PYTHON") or TOOLS_DIR / "ml/bin/python"), "torchrun"
            ),
            *("--nproc-per-node", 3, "--no-python"),
        ],
        ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", 3],
    ],
    ids=["torchrun", "mpirun"],
)
def test_launchers_without_slurm(make_machine, tmp_path, launcher):
    require(launcher[0])
    machine = make_machine(gpus=2, zones=server(1))
    with sandbox(tmp_path) as box:
        done = box.run(*launcher, *run_words(tmp_path), env=machine.variables)
    assert_counted_once({"localhost": machine}, tmp_path, done.stderr, ranks=3)
