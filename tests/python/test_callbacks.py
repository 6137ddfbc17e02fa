"""Real trainers on tiny models, logging to a file-backed MLflow. Each card draws a steady 400 W."""

import contextlib
import socket
import subprocess

import pytest
from pytest import approx

from joulemark._ranks import Offer, share_out
from joulemark._training import Run
from simulator import Machine

from .support import ML_PYTHON, ML_VARIABLES, PACKAGE_DIR, PROGRAMS, needs_ml, read_json

FRAMEWORKS = ["huggingface", "lightning"]
STEP_S = 0.1  # Two accumulated batches.
VALIDATIONS_S = 2.0


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def train(folder, ranks, scenarios):
    """Runs the scenarios on a machine with a card for each rank."""
    group = {
        "WORLD_SIZE": ranks,
        "LOCAL_WORLD_SIZE": ranks,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": free_port(),
    }
    with Machine("h100", gpus=ranks) as machine, contextlib.ExitStack() as running:
        machine.load(400, "gpu")
        log = running.enter_context(open(folder / "log", "a"))
        processes = []
        for rank in range(ranks):
            place = group | {"RANK": rank, "LOCAL_RANK": rank} if ranks > 1 else {}
            env = machine.env | ML_VARIABLES | {"PYTHONPATH": PACKAGE_DIR} | place
            command = [ML_PYTHON, PROGRAMS / "train.py", *scenarios]
            env = {name: str(value) for name, value in env.items()}
            processes.append(subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=log))
            running.callback(processes[-1].kill)
        assert [process.wait(900) for process in processes] == [0] * ranks, (folder / "log").read_text()
    return folder


@pytest.fixture(scope="module")
def one_rank(tmp_path_factory):
    variants = [f"{name}{variant}" for name in FRAMEWORKS for variant in ("", "-unmetered")]
    return train(tmp_path_factory.mktemp("one"), 1, [*variants, "lightning-estimated"])


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    variants = [f"{name}{variant}" for name in FRAMEWORKS for variant in ("", "-own")]
    return train(tmp_path_factory.mktemp("two"), 2, variants)


def check_figures(facts, watts):
    logged, summary = facts["logged"], facts["summary"]
    steps, per_step_j = zip(*logged["energy_per_step_j"])
    assert len(steps) == 4
    assert list(steps) == [step for step, _ in logged["loss"]]
    assert [value for _, value in logged["energy_avg_w"]] == approx([watts] * 4, rel=0.05)
    assert min(per_step_j) > 0.95 * watts * STEP_S

    whole_s = summary["train"]["total_duration_s"]
    assert facts["last"]["energy_total_j"] == approx(watts * whole_s, rel=0.02)
    assert facts["last"]["energy_total_j"] in [value for _, value in logged["energy_total_j"]]
    assert facts["last"]["energy_final"] == 1
    assert 5 * sum(per_step_j) < 1.03 * watts * (whole_s - VALIDATIONS_S)
    assert not {"energy_partial", "energy_estimated"} & set(logged)


@needs_ml
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_energy_per_step_reaches_mlflow_without_validation_in_it(one_rank, framework):
    check_figures(read_json(one_rank / f"{framework}.json"), watts=400)


@needs_ml
def test_the_trainers_history_has_it_too(one_rank):
    facts = read_json(one_rank / "huggingface.json")
    assert facts["history"] == [value for _, value in facts["logged"]["energy_per_step_j"]]


@needs_ml
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_training_goes_on_with_no_meter(one_rank, framework):
    logged = read_json(one_rank / f"{framework}-unmetered.json")["logged"]
    assert len(logged["loss"]) == 4
    assert not [key for key in logged if "energy" in key]
    assert (one_rank / "log").read_text().count("training goes on unmeasured") == len(FRAMEWORKS)


@needs_ml
def test_an_estimate_is_labelled_in_every_log(one_rank):
    logged = read_json(one_rank / "lightning-estimated.json")["logged"]
    assert logged["energy_estimated"] == [[step, 1] for step, _ in logged["energy_total_j"]]


@needs_ml
@pytest.mark.parametrize("cards", ["", "-own"], ids=["each rank sees both cards", "each has its own"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_two_ranks_count_each_card_once(two_ranks, framework, cards):
    check_figures(read_json(two_ranks / f"{framework}{cards}.json"), watts=800)


@needs_ml
def test_lightning_under_its_older_name(tmp_path):
    check_figures(read_json(train(tmp_path, 1, ["lightning-oldname"]) / "lightning-oldname.json"), watts=400)


def test_meters_go_to_the_lowest_rank_of_each_node():
    offers = [
        Offer("n1", 10, 1, ["gpu a", "cpu"], [], None),
        Offer("n1", 11, 1, ["gpu a", "gpu b", "cpu"], [], None),
        Offer("n1", 12, 1, ["gpu b", "cpu"], [], None),
        Offer("n2", 10, 1, ["gpu c", "cpu"], [], None),
    ]
    assert share_out(offers) == [{"gpu a", "cpu"}, {"gpu b"}, set(), {"gpu c", "cpu"}]


def test_each_rank_adds_its_estimate_unless_its_parents_includes_it():
    offers = [Offer("n1", pid, parent, [], ["cpu"], None) for pid, parent in ((10, 1), (11, 1), (12, 10))]
    assert share_out(offers) == [{"cpu"}, {"cpu"}, set()]


def test_without_a_process_group_only_a_nodes_first_rank_reports(machine):
    assert Run({}, ranks=2, is_first_on_node=False).report(last=True) == {}
    assert "energy_total_j" in Run({}, ranks=2, is_first_on_node=True).report(last=True)


def test_a_log_does_not_wait_for_the_counter_and_says_so(machine):
    run = Run({}, ranks=1, is_first_on_node=True)
    run.count_step()
    assert run.report()["energy_final"] == 0
    assert run.report(last=True)["energy_final"] == 1


def test_a_failing_wait_for_the_gpu_does_not_stop_training(machine, caplog):
    outcomes = iter([1, 1])
    run = Run({"sync": lambda: next(outcomes)}, ranks=1, is_first_on_node=True)
    run.count_step()
    run.pause()
    run.resume()
    run.count_step()
    metrics = run.report(last=True)
    assert metrics["energy_partial"] == 1
    assert "could not wait for the GPU" in caplog.text
