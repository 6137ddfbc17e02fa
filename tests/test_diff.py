"""diff on results, step files and Matcha's records."""

import json
import subprocess

import pytest

from harness import JOULEMARK
from simulator import Machine, simload


def result(energy_j, **more):
    return json.dumps(
        {"schema": 1, "energy_j": energy_j, "energy_err_j": 1, "duration_s": 10} | more, indent=2
    )


def steps(*energies_j):
    rows = [{"step": 0, "steps": None, "energy_j": None}]
    rows += [
        {"step": 2, "steps": 2, "energy_j": energy_j, "duration_s": 1, "other_j": 0}
        for energy_j in energies_j
    ]
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def diff(tmp_path):
    def run(*texts, flags=()):
        names = list("abcd"[: len(texts)])
        for name, text in zip(names, texts):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        command = [JOULEMARK, "diff", *flags, *names]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def runs(done):
    return json.loads(done.stdout)["runs"]


def test_results_are_set_against_the_first(diff):
    assert diff(result(1000), result(750, duration_s=5), result(1001)).stdout.splitlines() == [
        "   energy  change  duration  change  average",
        "a  1000 J       -    10.0 s       -    100 W",
        "b   750 J  -25.0%    5.00 s  -50.0%    150 W",
        "c  1001 J   +0.1%    10.0 s   +0.0%    100 W",
        "c: the change in energy is within the error bars.",
    ]


def test_step_files_are_compared_per_step(diff):
    _, second = runs(diff(steps(100, 100), steps(50, 50, 50, 50), flags=["--json"]))
    assert (second["steps"], second["energy_per_step_j"], second["energy_per_step_change_pct"]) == (
        8,
        25,
        -50,
    )
    assert "per step" in second["caution"]


def test_the_totals_of_a_result_and_of_a_step_file_are_not_compared(diff):
    assert runs(diff(result(100), steps(50), flags=["--json"]))[1]["energy_change_pct"] is None


def test_estimates_and_gaps_keep_their_labels(diff):
    lines = diff(
        result(1234, source="estimated"), result(1234, partial=True), result(None)
    ).stdout.splitlines()
    assert "1200 J" in lines[1]
    assert (lines[1].split()[-1], lines[2].split()[-1], lines[3].split()[1]) == ("estimated", "partial", "-")


def test_saved_phases_give_a_row_each(diff):
    summary = {
        name: {"total_energy_j": j, "total_duration_s": 1} for name, j in (("load", 10), ("solve", 30))
    }
    found = runs(diff(json.dumps({"phases": [], "summary": summary}), flags=["--json"]))
    assert [(run["name"], run["energy_j"]) for run in found] == [("a:load", 10), ("a:solve", 30)]


def test_files_from_windows_or_from_a_killed_run_are_read(diff):
    done = diff("\ufeff" + steps(10).replace("\n", "\r\n\r\n"), steps(10, 10)[:-20], flags=["--json"])
    assert [run["energy_j"] for run in runs(done)] == [10, 10]
    assert "b ends inside a row, on line 3" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "b holds no result"),
        (steps(), "no step with a figure"),
        (steps(1) + "step 3\n" + steps(1), "b, line 3: not JSON"),
        (result("12"), "energy_j must be a number"),
        (result(-1), "energy_j must be a number"),
        (result(1, schema=2), "newer"),
        ('{"blocks": []}', "no energy_j"),
        (result(1).encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(diff, text, cause):
    done = diff(result(1), text)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_one_run_is_wrong_usage(diff):
    assert diff(result(1)).returncode == 2


def test_what_joulemark_writes_can_be_compared(tmp_path):
    job = simload("--repeat", 3, "500:0.4", "--print", "step {}")
    with Machine() as machine:
        machine.run([JOULEMARK, "wrap", "--steps-out", "steps", "--out", "result", *job], cwd=tmp_path)
        machine.run([JOULEMARK, "matcha", "wrap", "--output", "matcha", *job], cwd=tmp_path)
        found = runs(machine.run([JOULEMARK, "diff", "--json", "result", "steps", "matcha"], cwd=tmp_path))
    assert [run["steps"] for run in found] == [None, 2, 2]
    assert [run["energy_j"] for run in found] == pytest.approx([600, 400, 600], rel=0.2)
