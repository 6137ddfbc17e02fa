"""Jobs across restarts of the agent, and `joulemark jobs`."""

import json
import re
import shutil
import socket

import pytest

from harness import H100, ROOT, assert_refused, joulemark, json_of
from nodes import Node, told
from proctree import slurm_job

FIXTURE = ROOT / "tests/fixtures/jobs-1.jsonl"
ON_N1 = {"SLURMD_NODENAME": "n1", "JOULEMARK_AGENT_URL": "off"}


@pytest.fixture
def node(h100):
    h100.load(400)
    return Node(h100)


def saved_file(machine):
    (machine.home / "jobs").mkdir(exist_ok=True)
    return machine.home / "jobs/n1.jsonl"


def saved_jobs(machine):
    return {job["id"]: job for job in json_of(machine, "jobs", env=ON_N1)["jobs"]}


def start(node, pid, cgroup="0::/\n"):
    node.proc.spawn(pid, cgroup=cgroup)
    node.machine.process(pid, 30)


def end(node, pid):
    node.machine.process(pid, kind="exited")
    node.proc.exit(pid)


def has_energy(job):
    return job["energy_j"] > 0


def has_finished(job):
    return not job["running"]


def test_a_kill_loses_no_job_and_lowers_no_total(node):
    for pid, cgroup in (
        (101, slurm_job(1)),
        (102, slurm_job(2)),
        (103, slurm_job(3)),
        (104, "0::/\n"),
        (105, "0::/\n"),
    ):
        start(node, pid, cgroup)
    with node.watched() as agent:
        node.job(1, has_energy)
        end(node, 101)
        node.job(1, has_finished)
        before = node.jobs()
        agent.process.kill()
        agent.process.wait()
    end(node, 103)
    end(node, 105)
    start(node, 105)
    with node.watched():
        assert all(
            job["energy_j"] >= before.get(job_id, job)["energy_j"] for job_id, job in node.jobs().items()
        )
        assert node.job(1) == before["1"]
        for job_id in ("2", "104"):
            job = node.job(job_id, lambda job: job["energy_j"] > before[job["id"]]["energy_j"] + 100)
            assert job["running"]
            assert job["coverage"] < 1
        node.job(3, has_finished)
        node.job(105, has_finished)
        assert node.job("105-2")["running"]


def test_a_job_is_partial_if_the_agent_ended_before_it(node):
    with node.watched():
        node.catch_up(0)
        for number in (1, 2, 3):
            start(node, 100 + number, slurm_job(number))
            assert not node.job(number, has_energy)["partial"]
        end(node, 101)
        node.job(1, has_finished)
    end(node, 102)
    with node.watched():
        node.job(2, has_finished)
    jobs = saved_jobs(node.machine)
    assert [jobs[job_id]["partial"] for job_id in "123"] == [False, True, True]
    done = joulemark(node.machine, "jobs", env={**ON_N1, "COLUMNS": "200"})
    assert re.search(r"3 +slurm +python +last seen .* partial\n", done.stdout)
    assert "2 of the jobs are partial" in done.stderr


def test_a_reboot_ends_every_session(node):
    start(node, 101)
    for boot, job_id in (("a", "101"), ("b", "101-2")):
        node.proc.write("sys/kernel/random/boot_id", boot)
        with node.watched():
            node.job(job_id, has_energy)
    assert has_finished(saved_jobs(node.machine)["101"])


def test_a_job_that_comes_back_goes_on_and_is_tracked_once_for_each_part(node):
    with node.watched("--track", "cluster"):
        total_j = 0
        for pid in (101, 102):
            start(node, pid, slurm_job(7))
            node.job(7, lambda job, then_j=total_j: job["energy_j"] > then_j + 100)
            end(node, pid)
            total_j = node.job(7, has_finished)["energy_j"]
    runs = json_of(node.machine, "runs", "cluster")["runs"]
    assert len(runs) == 2
    assert sum(run["energy_j"] for run in runs) == pytest.approx(total_j)


def test_the_command_asks_the_agent_and_else_reads_its_file(node, tmp_path):
    start(node, 101, slurm_job(211))
    with node.watched() as agent:
        node.job(211, has_energy)
        end(node, 101)
        job = node.job(211, has_finished)
        elsewhere = {"JOULEMARK_AGENT_URL": agent.url, "JOULEMARK_HOME": str(tmp_path)}
        asked = json_of(node.machine, "jobs", env=elsewhere)["jobs"][-1]
        assert (asked.keys(), asked["energy_j"]) == (job.keys(), pytest.approx(job["energy_j"]))
        assert "no agent" not in joulemark(node.machine, "jobs", env=ON_N1).stderr
    assert saved_jobs(node.machine)["211"] == asked
    done = joulemark(node.machine, "jobs", env={**ON_N1, "COLUMNS": "200"})
    assert re.search(r"211 +slurm +python +finished .* J .* W +whole_gpu +\d+%", done.stdout)
    assert "no agent is running" in done.stderr


def test_a_closed_port_means_the_file_and_no_file_means_no_jobs(no_meters):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {**ON_N1, "JOULEMARK_AGENT_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        reply = json_of(no_meters, "jobs", env=env)
        assert reply["jobs"] == []
        assert "start joulemark agent" in reply["stderr"]
        shutil.copy(FIXTURE, saved_file(no_meters))
        assert len(json_of(no_meters, "jobs", env=env)["jobs"]) == 5


def test_version_1_is_read(no_meters):
    shutil.copy(FIXTURE, saved_file(no_meters))
    reply = json_of(no_meters, "jobs", env=ON_N1)
    jobs = {job["id"]: job for job in reply["jobs"]}
    assert {job_id: (job["kind"], job["running"], job["energy_j"]) for job_id, job in jobs.items()} == {
        "system": ("system", True, 900),
        "212": ("slurm", True, 300),
        "211": ("slurm", False, 4500),
        "4242": ("process", False, 10),
        "4242-2": ("process", False, 20),
    }
    job = jobs["211"]
    assert job["devices"] == {H100: 4000, "CPU package 0": 500}
    assert job["attribution_j"] == {"whole_gpu": 1000, "sm_time": 3000, "cpu_time": 500}
    assert (job["name"], job["attribution"], job["coverage"], job["duration_s"]) == (
        "sweep",
        "sm_time",
        0.9,
        10,
    )
    assert job["energy_err_j"] == pytest.approx(1.96 * 5)
    assert reply["forgotten"] == {"count": 3, "energy_j": 77, "devices": {H100: 77}}
    assert "coverage is below 95% for 1 " in reply["stderr"]


def test_a_cut_last_line_is_no_damage(no_meters):
    saved_file(no_meters).write_bytes(FIXTURE.read_bytes()[:-40])
    reply = json_of(no_meters, "jobs", env=ON_N1)
    assert "damaged" not in reply["stderr"]
    assert "211" in [job["id"] for job in reply["jobs"]]


def test_damaged_lines_are_left_out_and_the_file_is_kept(node):
    lines = FIXTURE.read_bytes().splitlines(keepends=True)
    negative = json.loads(lines[-1])
    negative["figures"]["wall_s"] = -1
    damaged = b"".join([*lines[:2], b"\xff\0{\n", b"[]\n", json.dumps(negative).encode() + b"\n", *lines[2:]])
    saved_file(node.machine).write_bytes(damaged)
    with node.watched() as agent:
        told(agent, "3 of the lines")
        assert node.job(211)["energy_j"] == 4500
    assert (node.machine.home / "jobs/n1.jsonl.damaged").read_bytes() == damaged
    assert saved_jobs(node.machine)["211"]["energy_j"] == 4500


def test_a_later_version_is_refused_and_left_alone(node):
    later = FIXTURE.read_text().replace('"version":1', '"version":2')
    saved_file(node.machine).write_text(later)
    assert_refused(joulemark(node.machine, "jobs", env=ON_N1), 1, "later joulemark")
    with node.watched() as agent:
        told(agent, "will not be saved")
        node.job("system", has_energy)
    assert saved_file(node.machine).read_text() == later


def test_an_agent_that_cannot_save_says_so_and_goes_on(node, tmp_path):
    (tmp_path / "jobs").write_text("in the way")
    with node.watched() as first:
        for env, words in (({}, "another agent"), ({"JOULEMARK_HOME": str(tmp_path)}, "set JOULEMARK_HOME")):
            with node.watched(env=env) as second:
                told(second, words)
                node.job("system", has_energy)
        assert first.get("/jobs")["jobs"]
