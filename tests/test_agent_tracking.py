"""agent --track."""

import os

import pytest

from harness import assert_refused, joulemark, json_of, started, wait_until
from serving import agent_on
from simulator import simload


def test_phases_are_saved_at_a_reset_and_at_the_end_without_joules_of_their_own(h100):
    with agent_on(h100, "--track", "node") as agent:
        agent.mark("first")
        agent.post("/phase/reset")
        agent.post("/phase/reset")
        agent.mark("second")
    runs = [run for run in json_of(h100, "runs", "node")["runs"] if run["name"] == "phases"]
    assert sorted(list(run["summary"]) for run in runs) == [["first"], ["second"]]
    assert [run["energy_j"] for run in runs] == [None, None]
    assert all(run["host"] for run in runs)


def test_a_finished_job_is_saved(h100):
    def job_runs():
        return [run for run in json_of(h100, "runs", "node")["runs"] if run.get("job_id") == str(job.pid)]

    tariff = ["--co2-per-kwh", "360", "--price-per-kwh", "36", "--pue", "2"]
    with agent_on(h100, "--track", "node", "--interval", "0.1", *tariff) as agent:
        with started(h100, simload("400:60"), preexec_fn=os.setsid) as job:
            h100.process(job.pid, 100)
            wait_until(lambda: agent.metric("joules_job_energy_joules_total", f'job_id="{job.pid}"'))
        h100.process(job.pid, kind="exited")
        (run,) = wait_until(job_runs)
    assert run["energy_j"] > 0
    assert run["attribution"] == "whole_gpu"
    assert (run["co2_g"], run["cost"]) == pytest.approx((run["energy_j"] * 2e-4, run["energy_j"] * 2e-5))
    assert run["pue"] == 2


def test_a_bad_project_is_refused_at_the_start(no_meters):
    done = joulemark(no_meters, "agent", "--port", 0, "--track", "")
    assert_refused(done, 1, "--track")
