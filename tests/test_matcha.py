"""Matcha's two commands, as its scripts use them."""

import json
import re

import pytest

from harness import JOULEMARK
from simulator import Machine, server, simload
from wrapping import read_rows

SUMMARY = (
    r"matcha_energy gpus:(.+) total:(\d+)J \(\d+\.\d\dWh\) "
    r"duration:\d+\.\ds avg_power:\d+W peak_power:\d+W samples:\d+\n"
)
STEPS = simload("--repeat", 3, "500:0.4", "--print", "step:{}0/90 train_loss:3.1")


@pytest.fixture
def machine():
    with Machine(gpus=2, zones=server(1)) as made:
        yield made


def matcha(machine, *words, **options):
    return machine.run([JOULEMARK, "matcha", *words], **options)


def test_run_prints_the_summary_of_all_gpus_on_stdout(machine):
    done = matcha(
        machine, "run", "--json", *simload("500:0.5", "--exit", 4), env={"CUDA_VISIBLE_DEVICES": "0"}
    )
    summary = re.fullmatch(SUMMARY, done.stdout)
    start, end = (json.loads(line) for line in done.stderr.splitlines() if line.startswith("{"))
    assert (done.returncode, summary[1]) == (4, "2x NVIDIA H100 80GB HBM3")
    assert int(summary[2]) == pytest.approx(sum(gpu["energy_j"] for gpu in end["gpus"]), abs=1)
    assert re.fullmatch("[0-9a-f]{12}", start["run_id"])
    assert (end["total_steps"], end["energy_per_step_j"]) == (0, None)


def test_wrap_appends_matchas_fields(machine):
    lines = matcha(machine, "wrap", "--gpus", "0", "--interval", "50", "--", *STEPS).stdout.splitlines(
        keepends=True
    )
    assert lines[0] == "step:10/90 train_loss:3.1\n"
    assert re.fullmatch(
        r"step:20/90 train_loss:3.1 energy:\d+\.\dJ/step avg_power:\d+W peak_power:\d+W\n", lines[1]
    )
    assert re.fullmatch(SUMMARY, lines[3])[1] == "NVIDIA H100 80GB HBM3"


def test_output_appends_matchas_records(machine, tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_text('{"earlier": 1}\n')
    flags = ["--gpus", "0", "--output", path, "--label", "lr=3e-4", "--label", "note=a=b"]
    matcha(machine, "wrap", *flags, *STEPS, env={"MATCHA_RUN_ID": "mine"}, check=True)
    _, start, *steps, end = read_rows(path)
    for record in (start, *steps, end):
        assert record.pop("run_id") == "mine"
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", record.pop("ts"))
    assert (
        " ".join(start)
        == "type matcha_version hostname driver_version interval_ms energy_source gpus cmd labels"
    )
    assert start["gpus"] == [{"idx": 0, "uuid": machine.uuid(0), "name": "NVIDIA H100 80GB HBM3"}]
    assert (start["cmd"], start["labels"]) == (STEPS, {"lr": "3e-4", "note": "a=b"})
    assert (start["interval_ms"], start["energy_source"]) == (100, "counter")
    assert [(step["type"], step["step"], step["step_gap"]) for step in steps] == [
        ("step", 20, 10),
        ("step", 30, 10),
    ]
    assert steps[0]["energy_per_step_j"] == pytest.approx(20, rel=0.2)
    own = {key: steps[0][key] for key in ("energy_j", "avg_power_w", "peak_power_w")}
    assert steps[0]["gpus"] == [pytest.approx({"idx": 0} | own)]
    assert (end["type"], end["total_steps"]) == ("session_end", 2)
    assert end["energy_wh"] == pytest.approx(end["total_energy_j"] / 3600)


def test_each_card_has_its_own_peak(machine, tmp_path):
    matcha(machine, "wrap", "--output", tmp_path / "run", *STEPS, check=True)
    for record in read_rows(tmp_path / "run")[-2:]:
        assert [gpu["peak_power_w"] for gpu in record["gpus"]] == pytest.approx([500, 70], rel=0.15)


def test_a_card_without_a_counter_is_polled():
    with Machine("counterless") as machine:
        assert '"energy_source": "polled"' in matcha(machine, "run", "--json", "true").stderr


def test_nothing_is_estimated_without_a_gpu():
    with Machine(gpus=0, zones=server(1)) as machine:
        done = matcha(machine, "run", "true")
    assert (done.returncode, done.stdout) == (125, "")


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("run --prometheus :9400 true", "agent"),
        ("wrap --otlp collector true", "agent"),
        ("wrap --json true", "--output"),
        ("run --label plain true", "KEY=VALUE"),
        ("run --interval 0.1 true", "whole number"),
        ("monitor", "joulemark top"),
        ("run", "COMMAND"),
    ],
)
def test_what_is_not_served_names_the_cure(machine, words, cure):
    done = matcha(machine, *words.split())
    assert (done.returncode, done.stdout) == (125, "")
    assert cure in done.stderr
