"""Ranks on simulated nodes: their figures add up, and merge to the truth."""

import contextlib
import json

import pytest

from harness import JOULEMARK, json_of, measure, python, started, summary_of
from ranking import assert_near
from simulator import server, simload

LAUNCHERS = {
    "srun": ("SLURM_PROCID", "SLURM_NTASKS", {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0"}),
    "torchrun": ("RANK", "WORLD_SIZE", {"MASTER_PORT": "29500", "TORCHELASTIC_RUN_ID": "none"}),
    "open-mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE": "prterun-1@1"}),
    "mpich": ("PMI_RANK", "PMI_SIZE", {}),
}


def place(rank, ranks, launcher="srun", **more):
    rank_name, size_name, rest = LAUNCHERS[launcher]
    return {rank_name: str(rank), size_name: str(ranks), **rest, **more}


@pytest.fixture
def start():
    """Starts a rank that runs until finish()."""
    with contextlib.ExitStack() as stack:

        def start_rank(machine, variables, *flags, subcommand="run"):
            command = [
                JOULEMARK,
                subcommand,
                "--json",
                *flags,
                "--",
                "sh",
                "-c",
                "echo ready; read line; true",
            ]
            process = stack.enter_context(started(machine, command, env=machine.env | variables))
            process.out.expect("ready")
            return process

        yield start_rank


def finish(process):
    process.stdin.write(b"\n")
    result = json.loads(process.out.drain().splitlines()[-1])
    return result | {"line": summary_of(process.err.drain()), "stderr": process.err.text}


def work(machine, watts, seconds):
    machine.run(simload("--gpu", "all", f"{watts}:{seconds}"), check=True)


def truth_of(machine, results, *devices):
    """From the first start to the last end."""
    first = min(result["started_at"] for result in results)
    last = max(result["started_at"] + result["duration_s"] for result in results)
    return machine.true_energy({"started_at": first, "duration_s": last - first}, *devices)


def sum_of(results):
    return {key: sum(result[key] for result in results) for key in ("energy_j", "energy_err_j")}


@pytest.mark.parametrize(
    ("launcher", "cards"),
    [
        ("srun", ["0,1,2"] * 3),
        ("torchrun", ["0", "1", "2"]),
        ("open-mpi", ["0,1", "1,2", "2"]),
        ("mpich", ["0,1,2", "0", ""]),
    ],
)
def test_staggered_ranks_count_each_device_once(make_machine, start, tmp_path, launcher, cards):
    machine = make_machine(gpus=3, zones=server(1))
    ranks, results = [], []
    for n, visible in enumerate(cards):
        variables = place(n, 3, launcher, CUDA_VISIBLE_DEVICES=visible)
        ranks.append(start(machine, variables, "--out", tmp_path / "e-%h-%r.json"))
        work(machine, 200 + 200 * n, 0.4)
    for n in (1, 0, 2):
        results.append(finish(ranks[n]) | {"cards": cards[n].split(",")})
        work(machine, 650 - 200 * n, 0.3)
    truth_j = truth_of(machine, results, "cpu0", "dram0") + sum(
        truth_of(machine, [result for result in results if str(card) in result["cards"]], card)
        for card in range(3)
    )
    merged = json_of(machine, "merge", *tmp_path.iterdir())
    assert_near(merged, truth_j)
    assert (merged["partial"], merged["missing_ranks"], len(merged["devices"])) == (False, [], 5)
    assert_near(sum_of(results), truth_j)
    printed_j = sum(float(result["line"]["total"]) for result in results)
    assert printed_j == pytest.approx(sum_of(results)["energy_j"], abs=2)
    assert [result["line"]["rank"] for result in results] == ["1/3", "0/3", "2/3"]
    assert ["counted_elsewhere" in result["line"] for result in results] == [False, True, True]
    for result in results:
        assert sum(result["devices"].values()) == pytest.approx(result["energy_j"])
        assert "must not be added" not in result["stderr"]
    assert not list(machine.home.rglob("*.ranks"))


def test_ranks_that_share_a_file_all_end_up_in_it(h100, start, tmp_path):
    ranks = [start(h100, place(n, 3), "--out", tmp_path / "e-%h.json", subcommand="wrap") for n in range(3)]
    work(h100, 500, 1)
    results = [finish(rank) for rank in ranks]
    (path,) = tmp_path.iterdir()
    merged = json_of(h100, "merge", path)
    assert_near(json.loads(path.read_text()), truth_of(h100, results))
    assert_near(merged, truth_of(h100, results))
    assert merged["missing_ranks"] == []


def test_a_killed_rank_leaves_its_devices_to_the_others(h100, start, tmp_path):
    killed, survivor = (start(h100, place(n, 2), "--out", tmp_path / "%r") for n in range(2))
    work(h100, 500, 1)
    killed.kill()
    killed.stdin.close()
    result = finish(survivor)
    assert_near(result, h100.true_energy(result))
    merged = json_of(h100, "merge", *tmp_path.iterdir())
    assert (merged["missing_ranks"], merged["partial"]) == ([0], True)


@pytest.mark.parametrize(
    "other", [{"SLURM_JOB_ID": "8"}, {"SLURM_STEP_ID": "1"}, {"SLURMD_NODENAME": "n2"}, {"SLURM_PROCID": "0"}]
)
def test_other_jobs_steps_nodes_and_runs_of_one_rank_take_nothing_away(h100, start, other):
    ranks = [start(h100, place(0, 2)), start(h100, place(1, 2) | other)]
    for result in map(finish, ranks):
        assert result["cluster"]["counted_elsewhere_j"] == 0
        assert "device_shared" in result["warning_codes"]


def test_ranks_that_cannot_meet_say_so_and_still_merge(h100, start, tmp_path):
    ranks = []
    for n in range(2):
        variables = place(n, 2, "torchrun", LOCAL_WORLD_SIZE="2", JOULEMARK_HOME=str(tmp_path / f"home{n}"))
        ranks.append(start(h100, variables, "--out", tmp_path / "%r.json"))
    work(h100, 500, 5.1)
    results = [finish(rank) for rank in ranks]
    assert all("rank_devices_shared" in result["warning_codes"] for result in results)
    assert_near(json_of(h100, "merge", *tmp_path.glob("*.json")), truth_of(h100, results))


def test_estimates_are_each_ranks_own(no_meters, tmp_path):
    command = [JOULEMARK, "run", "--out", tmp_path / "%r", "--", *python("sum(range(5_000_000))")]
    with contextlib.ExitStack() as stack:
        ranks = [
            stack.enter_context(started(no_meters, command, env=no_meters.env | place(n, 3)))
            for n in range(3)
        ]
        assert [rank.wait() for rank in ranks] == [0] * 3
    results = [json.loads(path.read_text()) for path in tmp_path.iterdir()]
    assert all(result["energy_j"] > 0 and result["cluster"]["counted_elsewhere_j"] == 0 for result in results)
    merged = json_of(no_meters, "merge", *tmp_path.iterdir())
    assert sum_of([merged]) == pytest.approx(sum_of(results))


def test_a_batch_script_is_no_rank_and_a_lone_run_has_no_cluster(no_meters):
    batch = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "8"}
    result = measure(no_meters, "true", env=batch)
    assert (result["cluster"]["job"], result["cluster"]["ranks"]) == ("7", None)
    assert "rank" not in summary_of(result["stderr"])
    assert "cluster" not in measure(no_meters, "true")


def test_one_file_for_two_nodes_is_warned_of(no_meters, tmp_path):
    variables = place(0, 2, SLURM_STEP_NODELIST="n[1-2]")
    assert "put %h" in measure(no_meters, "--out", tmp_path / "e", "true", env=variables)["stderr"]
    assert "put %h" not in measure(no_meters, "--out", tmp_path / "%h", "true", env=variables)["stderr"]


def test_tracked_ranks_add_up_in_the_store(h100, start):
    ranks = [start(h100, place(n, 3), "--track", "job") for n in range(3)]
    work(h100, 500, 1)
    truth_j = truth_of(h100, [finish(rank) for rank in ranks])
    runs = json_of(h100, "runs", "job")["runs"]
    assert sorted(run["cluster"]["rank"] for run in runs) == [0, 1, 2]
    assert_near(sum_of(runs), truth_j)
    assert not [code for run in runs for code in run["warning_codes"] if "shared" in code]
