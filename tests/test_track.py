"""--track on run, wrap and compare, and what `joulemark runs` makes of it."""

import csv
import io
import json
import os
import re
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from pytest import approx

from harness import JOULEMARK, assert_refused, joulemark, json_of, measure, started, summary_of
from simulator import BUILD_DIR, server, simload
from tracking import LINK, Server, runs_of, track


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def kept_bytes(machine):
    return b"".join(path.read_bytes() for path in machine.home.rglob("*") if path.is_file())


def test_a_run_is_its_result_with_an_id_and_a_project(h100):
    result = measure(h100, "--track", "demo", "--country", "FR", "--price-per-kwh", "2", *simload("400:0.3"))
    stderr = result.pop("stderr")
    (run,) = runs_of(h100, "demo")
    assert LINK.search(stderr)[0] == f"http://127.0.0.1:9878/runs/{run['id']}" and summary_of(stderr)
    assert {key: run[key] for key in result} == result
    assert (run["project"], run["coverage"], run["attribution"]) == ("demo", 1, "whole_gpu")
    assert run["co2_g"] > 0 and run["cost"] > 0 and run["hardware"]["cpu_count"] > 0


def test_without_track_nothing_is_kept_and_runs_makes_no_store(no_meters):
    joulemark(no_meters, "run", "true")
    joulemark(no_meters, "compare", "--runs", "1", "true", "true")
    assert runs_of(no_meters) == []
    assert "--track" in joulemark(no_meters, "runs").stderr
    assert list(no_meters.home.glob("runs.db*")) == []


def test_a_failed_command_is_kept_with_its_status(no_meters):
    assert joulemark(no_meters, "run", "--track", "p", "sh", "-c", "exit 7").returncode == 7
    assert runs_of(no_meters)[0]["exit_code"] == 7
    assert "estimated, exit 7" in joulemark(no_meters, "runs").stdout


@pytest.mark.parametrize("project", ["", "x" * 129, "two\nlines", "\udcff"], ids=ascii)
def test_a_bad_project_is_refused_before_anything_runs(no_meters, project):
    assert_refused(joulemark(no_meters, "run", "--track", project, "echo", "ran"), 125, "--track", "project")


def test_a_home_that_cannot_be_written_refuses_only_tracked_runs(no_meters, tmp_path):
    (tmp_path / "file").touch()
    env = {"JOULEMARK_HOME": str(tmp_path / "file/home")}
    assert_refused(
        joulemark(no_meters, "wrap", "--track", "p", "echo", "ran", env=env), 125, "JOULEMARK_HOME"
    )
    assert joulemark(no_meters, "run", "true", env=env).returncode == 0


def test_wrap_keeps_the_steps_that_it_wrote(h100, tmp_path):
    script = "for i in 1 2 4 5; do echo step $i loss 1; read go; sleep 0.15; done"
    command = [JOULEMARK, "wrap", "--track", "p", "--steps-out", tmp_path / "rows", "sh", "-c", script]
    with started(h100, command) as process:
        for step in (1, 2, 4, 5):
            process.out.expect(f"step {step}")
            process.stdin.write(b"\n")
        assert process.wait() == 0
    written = [json.loads(line) for line in (tmp_path / "rows").read_text().splitlines()][1:]
    steps = runs_of(h100)[0]["steps"]
    assert [(row["step"], row["steps"]) for row in steps["rows"]] == [(2, 1), (4, 2), (5, 1)]
    for key in ("energy_j", "energy_per_step_j", "duration_s"):
        assert [row[key] for row in steps["rows"]] == approx(
            [row[key] for row in written], rel=1e-3, abs=1e-3
        )
    assert (steps["count"], steps["source"]) == (4, "measured")


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ([], {"": (None, None)}),
        (["--limits", "100,70"], {" @ 100% power": (100, None), " @ 70% power": (70, None)}),
        (["--lock-clocks", "1590"], {" @ 1590 MHz locked": (None, 1590)}),
    ],
    ids=["plain", "limits", "lock"],
)
def test_compare_saves_each_measured_run_under_its_name(h100, flags, settings):
    words = ["--track", "a b", "--names", "hst,ref", "--runs", "2", *flags, "true", "true"]
    comparison = json_of(h100, "compare", *words)
    runs = runs_of(h100)
    assert [(run["name"], run["limit_pct"], run["locked_mhz"]) for run in runs] == [
        (name + suffix, *data) for suffix, data in settings.items() for name in ["hst", "ref"] * 2
    ]
    measured = [run for block in comparison["blocks"] for side in block["commands"] for run in side["runs"]]
    assert sorted(run["energy_j"] for run in runs) == approx(sorted(run["energy_j"] for run in measured))
    assert "/history?project=a%20b\n" in comparison["stderr"]


def test_a_comparison_that_fails_keeps_the_runs_that_had_finished(no_meters):
    assert joulemark(no_meters, "compare", "--track", "p", "--warmup", "0", "true", "false").returncode == 1
    assert [run["name"] for run in runs_of(no_meters)] == ["true"]


@pytest.mark.parametrize(
    "words",
    [
        ["run", "echo", "s3cret"],
        ["wrap", "--pattern", r"s3cret (\d+)", "sh", "-c", "echo s3cret 1; echo s3cret 2 >&2; echo s3cret 3"],
        ["compare", "--runs", "1", "--prepare", "echo s3cret", "echo s3cret", "echo s3cret | cat"],
        ["compare", "--runs", "1", "--shell", "A=s3cret true", "'echo' s3cret", "(echo s3cret)"],
    ],
    ids=["run", "wrap", "compare", "shell"],
)
def test_no_argument_variable_or_output_is_kept_or_sent(no_meters, words):
    with Server() as tracker:
        done = joulemark(no_meters, words[0], "--track", "p", *words[1:], env={**tracker.env, "B": "s3cret"})
    assert done.returncode == 0 and tracker.runs
    assert b"s3cret" not in kept_bytes(no_meters) and "s3cret" not in str(tracker.requests)


def test_values_of_parameters_are_kept_only_where_names_ask_for_them(no_meters):
    words = ["compare", "--track", "p", "--runs", "1", "-L", "size", "16,32", "echo {size}"]
    assert_refused(joulemark(no_meters, *words), 2, "--names", "{size}")
    assert joulemark(no_meters, *words, "--names", "n{size}").returncode == 0
    assert [run["name"] for run in runs_of(no_meters)] == ["n16", "n32"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for a user of sudo")
def test_under_sudo_the_store_is_the_callers(no_meters, tmp_path):
    caller = {"SUDO_UID": "54321", "SUDO_GID": "54321", "SUDO_HOME": str(tmp_path)}
    homes = {"JOULEMARK_HOME": "", "XDG_DATA_HOME": "", "XDG_CONFIG_HOME": "", "HOME": str(no_meters.home)}
    words = ["compare", "--track", "p", "--runs", "1", "true", "true"]
    with Server() as tracker:
        done = joulemark(no_meters, *words, env={**caller, **homes, **tracker.env})
    assert done.returncode == 0, done.stderr
    assert (tmp_path / ".local/share/joulemark/runs.db").is_file()
    assert {path.stat().st_uid for path in tmp_path.rglob("*")} == {54321}


NAMES = ["=1+1", "@SUM(A1)", 'a "b", c', "'); DROP TABLE runs; --", "épreuve 試験", "\x1b[2Jtwo\nlines"]


def test_names_stay_text_in_json_csv_and_the_table(no_meters):
    for name in NAMES:
        track(no_meters, name, "-données")
    track(no_meters, "elsewhere", "other")
    runs = runs_of(no_meters, "--", "-données")
    assert [run["name"] for run in runs] == NAMES
    rows = rows_of(joulemark(no_meters, "runs", "--csv", "-", "--", "-données").stdout)
    assert [row["name"] for row in rows] == ["'=1+1", "'@SUM(A1)", *NAMES[2:]]
    assert {(row["project"], row["source"]) for row in rows} == {("'-données", "estimated")}
    assert [float(row["energy_j"]) for row in rows] == approx([run["energy_j"] for run in runs])
    table = joulemark(no_meters, "runs").stdout
    assert len(table.splitlines()) == 8 and "\x1b" not in table and "épreuve 試験" in table
    assert [run["name"] for run in runs_of(no_meters, "--last", "2")] == [NAMES[-1], "elsewhere"]


def test_an_export_never_replaces_the_store(no_meters):
    track(no_meters, "a")
    assert_refused(joulemark(no_meters, "runs", "--csv", no_meters.home / "runs.db"), 2, "run store")
    assert_refused(joulemark(no_meters, "runs", "--json", "--csv", "-"), 2, "only one")
    assert len(runs_of(no_meters)) == 1


def test_codecarbon_gets_its_own_units(make_machine):
    machine = make_machine("h100", gpus=2, zones=server(1))
    run = measure(machine, "--track", "p", "--country", "FR", "--pue", "1.5", "sleep", "0.3")
    (row,) = rows_of(joulemark(machine, "runs", "--codecarbon", "-", env={"TZ": "EAST-9"}).stdout)
    assert len(row) == 38 and None not in row and None not in row.values()
    kwh, seconds = 1.5 / 3.6e6, run["duration_s"]
    expected = {
        "duration": seconds,
        "emissions": run["co2_g"] / 1000,
        "emissions_rate": run["co2_g"] / 1000 / seconds,
        "gpu_power": run["gpu_energy_j"] / seconds,
        "gpu_energy": run["gpu_energy_j"] * kwh,
        "cpu_energy": run["devices"]["CPU package 0"] * kwh,
        "ram_energy": run["devices"]["DRAM 0"] * kwh,
        "energy_consumed": run["energy_j"] * kwh,
        "gpu_count": 2,
        "pue": 1.5,
    }
    assert {key: float(row[key]) for key in expected} == approx(expected, rel=1e-9)
    ended = datetime.fromtimestamp(int(run["started_at"] + seconds), timezone(timedelta(hours=9)))
    assert row["timestamp"] == ended.strftime("%Y-%m-%dT%H:%M:%S")
    assert (row["country_iso_code"], row["gpu_model"]) == ("FRA", "2 x NVIDIA H100 80GB HBM3")
    assert (row["project_name"], row["tracking_mode"]) == ("p", "machine")


def test_codecarbon_keeps_old_rows_adds_each_run_once_and_labels_estimates(no_meters, tmp_path):
    file = tmp_path / "emissions.csv"
    header = joulemark(no_meters, "runs", "--codecarbon", "-").stdout.strip()
    file.write_text(f"\ufeff{header}\r\n2025-01-01T00:00:00,theirs,\0")
    for name in ("a", "b"):
        track(no_meters, name)
        assert "estimate" in joulemark(no_meters, "runs", "--codecarbon", file).stderr
    rows = rows_of(file.read_text().replace("\0", ""))
    assert [row["project_name"] for row in rows] == ["theirs", "p", "p"]
    assert "estimated" in rows[1]["cpu_model"] and rows[1]["emissions"] == rows[1]["gpu_energy"] == ""
    file.write_text("other,columns\n1,2\n")
    assert_refused(joulemark(no_meters, "runs", "--codecarbon", file), 1, "new file")
    assert file.read_text() == "other,columns\n1,2\n"


def test_sqlite_and_libcurl_are_neither_needed_nor_exported():
    for file in (JOULEMARK, BUILD_DIR / "libjoulemark.so"):
        listing = subprocess.check_output(["readelf", "--dynamic", "--dyn-syms", "--wide", file], text=True)
        assert "NEEDED" in listing and not re.search("sqlite|curl", listing)
