"""--out, --json and --plot: nothing is lost, and nothing is found out too late."""

import json
import os
import resource
import socket
import subprocess

import pytest

from harness import JOULEMARK, PATIENCE_S, assert_refused, joulemark, measure, started, summary_of

FILE_FLAGS = ["--out", "--record", "--plot"]


def test_the_file_and_stdout_hold_the_same_result(no_meters, tmp_path):
    done = joulemark(no_meters, "run", "--json", "--out=run.json", "echo", "hello", cwd=tmp_path)
    own, printed = done.stdout.splitlines()
    assert own == "hello"
    assert json.loads(printed) == json.loads((tmp_path / "run.json").read_text())
    assert os.listdir(tmp_path) == ["run.json"]


@pytest.mark.parametrize("flag", FILE_FLAGS)
@pytest.mark.parametrize(
    "path", ["absent/x", ".", "new/", "", "file/x", "/proc/x", "x" * 300, "loop", "astray"]
)
def test_a_path_that_cannot_be_written_is_refused_before_anything_runs(no_meters, tmp_path, flag, path):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "astray").symlink_to("absent/x")
    assert_refused(joulemark(no_meters, "run", flag, path, "touch", "ran", cwd=tmp_path), 125, flag, path)
    assert sorted(os.listdir(tmp_path)) == ["astray", "file", "loop"]


def test_a_refusal_leaves_the_other_files_as_they_were(no_meters, tmp_path):
    for name in ("run.json", "run.jsonl"):
        (tmp_path / name).write_text("precious")
    flags = ["--out", "run.json", "--record", "run.jsonl", "--plot", "absent/x.svg"]
    assert_refused(joulemark(no_meters, "run", *flags, "true", cwd=tmp_path), 125, "--plot")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious", "precious"]


def test_an_earlier_result_stays_until_the_new_one_is_there(no_meters, tmp_path):
    out = tmp_path / "run.json"
    out.write_text("earlier\n" * 1000)
    out.chmod(0o640)
    assert joulemark(no_meters, "run", "--out", out, "head", "-1", out).stdout == "earlier\n"
    assert json.loads(out.read_text())["name"] == "head"
    assert out.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("other", ["x", "./x", "link"])
def test_two_flags_may_not_share_a_file(no_meters, tmp_path, other):
    (tmp_path / "link").symlink_to("x")
    done = joulemark(no_meters, "run", "--out", "x", "--record", other, "true", cwd=tmp_path)
    assert_refused(done, 125, "--out", "--record")


def test_a_link_is_followed_and_kept(no_meters, tmp_path):
    (tmp_path / "latest").symlink_to("run.json")
    measure(no_meters, "--out", tmp_path / "latest", "true")
    assert (tmp_path / "latest").is_symlink()
    assert json.loads((tmp_path / "run.json").read_text())["name"] == "true"


@pytest.mark.parametrize("path", ["-", "/dev/stdout", "log"])
def test_a_result_sent_to_stdout_follows_the_commands_output(no_meters, tmp_path, path):
    with open(tmp_path / "log", "w") as log:
        options = {"capture_output": False, "stdout": log, "cwd": tmp_path}
        joulemark(no_meters, "run", "--out", path, "echo", "hello", **options)
    own, printed = (tmp_path / "log").read_text().splitlines()
    assert (own, json.loads(printed)["name"]) == ("hello", "echo")


def test_a_named_pipe_gets_the_result(no_meters, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with started(no_meters, [JOULEMARK, "run", "--out", tmp_path / "pipe", "true"]):
        text = subprocess.check_output(["cat", tmp_path / "pipe"], timeout=PATIENCE_S)
    assert json.loads(text)["name"] == "true"


@pytest.mark.parametrize(
    ("env", "name"),
    [
        ({}, f"{socket.gethostname()}-0"),
        ({"SLURMD_NODENAME": "n2", "SLURM_PROCID": "5"}, "n2-5"),
        ({"SLURMD_NODENAME": "n2", "SLURM_PROCID": "1", "RANK": "13"}, "n2-13"),
        ({"SLURMD_NODENAME": "n2", "OMPI_COMM_WORLD_RANK": "3", "RANK": "../x"}, "n2-3"),
    ],
)
def test_paths_take_the_node_and_the_rank(no_meters, tmp_path, env, name):
    flags = ["--out", "%h-%r.json", "--record", "%h-%r.jsonl", "--plot", "%%h-50%.svg"]
    measure(no_meters, *flags, "true", env=env, cwd=tmp_path)
    assert set(os.listdir(tmp_path)) == {f"{name}.json", f"{name}.jsonl", "%h-50%.svg"}


@pytest.mark.parametrize("flag", ["--out", "--plot"])
def test_a_full_disk_is_told_and_changes_no_outcome(no_meters, flag):
    done = joulemark(no_meters, "run", "--json", flag, "/dev/full", "sh", "-c", "exit 3")
    assert done.returncode == json.loads(done.stdout)["exit_code"] == 3
    assert f"{flag}: cannot write '/dev/full': No space left" in done.stderr
    assert summary_of(done.stderr)


def limited_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_write_that_fails_keeps_the_earlier_result(no_meters, tmp_path):
    out = tmp_path / "run.json"
    out.write_text("earlier")
    done = joulemark(no_meters, "run", "--out", out, "true", preexec_fn=limited_to(100))
    assert (done.returncode, out.read_text()) == (0, "earlier")
    assert "File too large" in done.stderr
    assert os.listdir(tmp_path) == ["run.json"]


def test_a_recording_that_fills_up_is_told_and_costs_no_result(h100, tmp_path):
    result = measure(h100, "--record", tmp_path / "run.jsonl", "sleep", "1.5", preexec_fn=limited_to(2000))
    assert result["energy_j"] == pytest.approx(h100.true_energy(result), rel=0.05)
    assert "record" in result["stderr"].lower()


def test_the_folder_may_vanish_during_the_run(no_meters, tmp_path):
    (tmp_path / "work").mkdir()
    done = joulemark(no_meters, "run", "--out", "work/run.json", "rmdir", "work", cwd=tmp_path)
    assert done.returncode == 0
    assert "cannot write 'work/run.json'" in done.stderr
    assert summary_of(done.stderr)


def test_no_file_holds_the_commands_arguments(no_meters, tmp_path):
    flags = [word for flag in FILE_FLAGS for word in (flag, flag[2:])]
    result = measure(no_meters, *flags, "/bin/true", "--token=hunter2", cwd=tmp_path)
    assert result["name"] == "true"
    assert ["hunter2" in path.read_text() for path in tmp_path.iterdir()] == [False] * 3


def test_any_label_gives_valid_json(no_meters):
    label = 'a "b"\n\\u </é>'
    assert measure(no_meters, "--label", label, "true")["name"] == label
    assert measure(no_meters, "--label", os.fsdecode(b"caf\xe9"), "true")["name"] == "caf?"


def test_a_home_that_cannot_be_written_stops_nothing(h100):
    assert measure(h100, "true", env={"JOULEMARK_HOME": "/proc/absent"})["source"] == "measured"
